#include "core/games/player.hpp"

#include <algorithm>

#include "core/base/rows.hpp"
#include "core/env/batch_policy.hpp"
#include "core/env/fit.hpp"
#include "core/games/moves.hpp"

namespace hone {
namespace {

// Picks one of `moves`, and says so where asked.
int pick_evenly(std::span<const int> moves, const Turn& turn, int options,
                std::optional<float> value) {
  if (turn.insight != nullptr) {
    *turn.insight = {.preferences = std::vector<float>(options), .value = value};
    for (const int move : moves) {
      turn.insight->preferences[move] = 1 / static_cast<float>(moves.size());
    }
  }
  return moves[turn.rng.below(static_cast<int>(moves.size()))];
}

class RandomPlayer final : public Player {
 public:
  explicit RandomPlayer(const GameSpec& spec) : spec_(spec), lister_(spec) {}

  int choose(const Turn& turn) override {
    return pick_evenly(lister_.legal(turn.game), turn, spec_.moves(), std::nullopt);
  }
  std::unique_ptr<Player> clone() const override { return random_player(spec_); }

 private:
  GameSpec spec_;
  MoveLister lister_;
};

class PerfectPlayer final : public Player {
 public:
  PerfectPlayer(const GameSpec& spec, SolverMaker make_solver)
      : spec_(spec), lister_(spec), make_solver_(std::move(make_solver)), solver_(make_solver_()) {}

  int choose(const Turn& turn) override {
    const Solution solution = solve(*solver_, turn.game, lister_.legal(turn.game));
    return pick_evenly(solution.keeping, turn, spec_.moves(), solution.outcome);
  }
  std::unique_ptr<Player> clone() const override { return perfect_player(spec_, make_solver_); }

 private:
  GameSpec spec_;
  MoveLister lister_;
  SolverMaker make_solver_;
  std::unique_ptr<Solver> solver_;
};

class PolicyPlayer final : public Player {
 public:
  PolicyPlayer(const GameSpec& spec, std::unique_ptr<Policy> policy, bool stochastic)
      : spec_(spec),
        lister_(spec),
        policy_(std::move(policy)),
        searching_(dynamic_cast<SearchingPolicy*>(policy_.get())),
        stochastic_(stochastic),
        obs_(spec.observation.size()),
        mask_(spec.moves()) {
    require_fit(*policy_, {spec.observation, Space::discrete(spec.moves())});
  }

  int choose(const Turn& turn) override {
    const Situation situation = situation_of(turn, obs_, mask_);
    if (searching_ != nullptr) {
      searching_->stop = turn.stop;
    }
    if (turn.insight != nullptr) {
      *turn.insight = policy_->inspect(situation);
    }
    if (turn.insight != nullptr && searching_ != nullptr && !stochastic_) {  // one search serves
      const std::vector<float>& preferences = turn.insight->preferences;
      return static_cast<int>(std::ranges::max_element(preferences) - preferences.begin());
    }
    float move = 0;
    policy_->act(situation, {&move, 1}, stochastic_ ? &turn.rng : nullptr);
    return static_cast<int>(move);
  }
  std::unique_ptr<Player> clone() const override {
    return policy_player(spec_, policy_->clone(), stochastic_);
  }
  bool gains_from_batches() const override { return BatchPolicy::serves(*policy_); }
  std::vector<int> choose_each(std::span<const Turn> turns) override {
    std::vector<float> obs(turns.size() * obs_.size());
    std::vector<std::uint8_t> masks(turns.size() * mask_.size());
    std::vector<Situation> situations;
    std::vector<Rng*> streams;
    for (std::size_t row = 0; row < turns.size(); ++row) {
      situations.push_back(situation_of(turns[row], row_of(obs, row, obs_.size()),
                                        row_of(masks, row, mask_.size())));
      streams.push_back(stochastic_ ? &turns[row].rng : nullptr);
    }
    std::vector<float> moves(turns.size());
    dynamic_cast<BatchPolicy&>(*policy_).act_each(situations, moves, streams);
    return {moves.begin(), moves.end()};
  }
  std::optional<int> simulations() const override {
    return searching_ != nullptr ? std::optional(searching_->simulations()) : std::nullopt;
  }

 private:
  Situation situation_of(const Turn& turn, std::span<float> obs, std::span<std::uint8_t> mask) {
    turn.game.encode(obs);
    lister_.write_mask(turn.game, mask);
    turn.memory.resize(policy_->state_size());
    return {obs, mask, turn.memory, &turn.game};
  }

  GameSpec spec_;
  MoveLister lister_;
  std::unique_ptr<Policy> policy_;
  SearchingPolicy* searching_;
  bool stochastic_;
  std::vector<float> obs_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace

std::vector<int> Player::choose_each(std::span<const Turn> /*turns*/) {
  throw std::logic_error("this player takes one turn at a time");
}

std::unique_ptr<Player> random_player(const GameSpec& spec) {
  return std::make_unique<RandomPlayer>(spec);
}

std::unique_ptr<Player> perfect_player(const GameSpec& spec, SolverMaker make_solver) {
  return std::make_unique<PerfectPlayer>(spec, std::move(make_solver));
}

std::unique_ptr<Player> policy_player(const GameSpec& spec, std::unique_ptr<Policy> policy,
                                      bool stochastic) {
  return std::make_unique<PolicyPlayer>(spec, std::move(policy), stochastic);
}

}  // namespace hone
