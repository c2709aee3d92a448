#include "agents/search/search.hpp"

#include <set>

#include "agents/collect/game_collector.hpp"
#include "agents/losses/fused/twins.hpp"
#include "tests/support/games.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

// Knows no better move than another, and values a position as `value_of` says.
class FlatEvaluator final : public Evaluator {
 public:
  explicit FlatEvaluator(int moves) : moves_(moves) {}

  Predictions evaluate(std::span<const Game* const> positions) override {
    batches.push_back(positions.size());
    logits_.resize(positions.size() * moves_);
    values_.clear();
    for (const Game* position : positions) {
      values_.push_back(value_of(*position));
    }
    return {logits_, values_};
  }

  std::function<float(const Game&)> value_of = [](const Game&) { return 0.0F; };
  std::vector<std::size_t> batches;

 private:
  int moves_;
  std::vector<float> logits_;
  std::vector<float> values_;
};

struct Searched {
  Searched(const Game& root, Evaluator& evaluator, int simulations, Rng* noise)
      : search(root, {simulations}) {
    search.start(root, noise);
    SearchRunner().run({&search, 1}, evaluator);
    result = search.result();
  }
  int best() const { return search.move(result.best); }

  Search search;
  SearchResult result;
};

TEST(Search, ProvesWinsAndBlocksLossesForEitherSeatWithEitherRoot) {
  const Arena arena("ConnectFour");
  FlatEvaluator flat(7);
  Rng rng;
  for (Rng* noise : {static_cast<Rng*>(nullptr), &rng}) {
    for (const std::string opening : {"", "1"}) {
      SCOPED_TRACE(opening);
      const Searched open_three(*arena.after(opening + "4455"), flat, 800, noise);
      EXPECT_EQ(open_three.result.value, 1);
      EXPECT_THAT(open_three.best(), testing::AnyOf(2, 5));
      EXPECT_THAT(Searched(*arena.after(opening + "76767"), flat, 8, noise).result.policy,
                  ElementsAre(0, 0, 0, 0, 0, 0, 1));
      EXPECT_EQ(Searched(*arena.after(opening + "44556"), flat, 50, noise).result.value, -1);
    }
  }
}

TEST(Search, FollowsTheValuesWithinItsBudget) {
  const Arena arena("ConnectFour");
  FlatEvaluator flat(7);
  // Good for the first player wherever they hold the foot of column 2.
  flat.value_of = [](const Game& game) {
    return (game.board().stones[36] == 0 ? 0.8F : -0.2F) * (game.to_move() == 0 ? 1.0F : -1.0F);
  };
  Rng rng;
  for (Rng* noise : {static_cast<Rng*>(nullptr), &rng}) {
    flat.batches.clear();
    const Searched searched(*arena.after(""), flat, 16, noise);
    EXPECT_EQ(searched.best(), 1);
    // PUCT's value is a mean: the root and six other moves at -0.2, and ten visits at 0.8.
    EXPECT_NEAR(searched.result.value, noise == nullptr ? (7 * -0.2 + 10 * 0.8) / 17 : 0.8, 0.01);
    EXPECT_EQ(flat.batches.size(), 1 + 16);
  }
}

TEST(Search, ATemperatureSharpensOrFlattensTheSampledMoves) {
  const SearchResult result{{0.2F, 0, 0.8F}, 2};
  Rng rng;
  for (const auto& [temperature, share] :
       {std::pair(0.0, 0.0), {0.5, 1.0 / 17}, {1, 0.2}, {2, 1.0 / 3}}) {
    std::array<int, 3> counts{};
    for (int draw = 0; draw < 20'000; ++draw) {
      ++counts.at(sample_move(result, temperature, rng));
    }
    EXPECT_NEAR(counts[0] / 20'000.0, share, 0.012);
    EXPECT_EQ(counts[1], 0);
  }
}

TEST(SelfPlay, ValueTargetsRunFromTheSearchsValuesToTheResult) {
  GameRecord record{.values = {0.5F, 0, -0.5F}};
  record.conclude(GameResult::first_wins, 0.5);
  EXPECT_THAT(record.values, ElementsAre(0.3125, 0.125, 0.25));
}

// Each game goes into a buffer of its own. A position's owner is told by its observation.
TEST(SelfPlay, TheWinnersPositionsGetOneAndTheLosersMinusOneAlsoAcrossAPass) {
  const Arena arena("Othello", "env.size=6");
  const auto start = arena.after("");
  const ObservationEncoder encoder(arena.spec().observation, {});
  FlatEvaluator flat(37);
  GameCollector collector({.search = {2}, .value_lambda = 1}, *start, 3, {.size = 30});
  while (collector.finished().size() < 30) {
    collector.step(flat);
  }
  EXPECT_EQ(flat.batches[0], 30);
  std::set<std::pair<GameResult, bool>> kinds;
  Rng rng;
  for (const GameRecord& record : collector.finished()) {
    std::map<std::vector<float>, int> seats;
    const auto game = start->clone();
    for (const int move : record.moves) {
      std::vector<float> obs(encoder.width());
      game->encode(obs);
      encoder.encode(obs, obs);
      seats[obs] = game->to_move();
      game->play(move);
    }
    kinds.insert({game->result(), std::ranges::count(record.moves, 36) > 0});
    GameBuffer buffer(1000, *start, false);
    buffer.add(record);
    const SelfPlayTargets& targets = buffer.sample(100, encoder, rng);
    for (int row = 0; row < 100; ++row) {
      ASSERT_EQ(elements(targets.values)[row],
                payoff(game->result(), seats.at(values_of(targets.obs[row].div(255)))));
    }
  }
  EXPECT_THAT(kinds, testing::IsSupersetOf({std::pair(GameResult::first_wins, true),
                                            {GameResult::second_wins, true}}));
}

TEST(SelfPlay, ASampleIsTurnedWithItsPolicyAndOldGamesGo) {
  const Arena arena("Othello");
  GameBuffer buffer(1, *arena.after(""), true);
  GameRecord old;
  old.add(19, std::vector{1.0F, 0.0F, 0.0F, 0.0F}, 0.9F);
  buffer.add(old);
  GameRecord record{.moves = {19}};
  record.add(18, std::vector{0.7F, 0.2F, 0.1F}, 0.5F);
  buffer.add(record);
  Rng rng;
  const SelfPlayTargets& targets = buffer.sample(200, {arena.spec().observation, {}}, rng);
  std::set<std::vector<float>> policies;
  for (int row = 0; row < 200; ++row) {
    policies.insert(values_of(targets.policies[row]));
    const Tensor legal_plane = targets.obs[row].div(255).narrow(0, 128, 64);
    ASSERT_TRUE(is_within(targets.masks[row].narrow(0, 0, 64).to(at::kFloat), legal_plane, 0));
    ASSERT_TRUE(is_within(targets.policies[row].narrow(0, 0, 64).ceil(), legal_plane, 0));
  }
  EXPECT_EQ(policies.size(), 8);
  EXPECT_THAT(values_of(targets.values), Each(-0.5));
}

TEST(AlphaZeroLosses, BothBackendsGiveTheCrossEntropiesAndTheirGradients) {
  const SelfPlayTargets targets{{},
                                mask_matrix(3, {1, 0, 1, 1, 1, 1}),
                                matrix(3, {0.25, 0, 0.75, 0, 1, 0}),
                                matrix(1, {1, -0.5})};
  const Heads heads{matrix(3, {0, 1e30F, 0, 2, 2, 2}), matrix(1, {0, 30})};
  for (const Backend backend : {Backend::fused, Backend::torch}) {
    const AlphaZeroLoss loss = make_alphazero_loss({.vf_coef = 2}, engine_of(backend));
    const auto& result = loss(heads, targets);
    EXPECT_NEAR(number_of(result.policy_loss), (std::log(2) + std::log(3)) / 2, 1e-6);
    EXPECT_NEAR(number_of(result.value_loss), (std::log(2) + 45) / 2, 1e-5);
    EXPECT_TRUE(is_within(result.gradient[0],
                          matrix(3, {0.25, 0, -0.25, 1.F / 3, -2.F / 3, 1.F / 3}).div(2), 1e-6));
    EXPECT_TRUE(is_within(result.gradient[1], matrix(1, {-1, 1.5}), 1e-6));
  }
}

}  // namespace
}  // namespace hone::test
