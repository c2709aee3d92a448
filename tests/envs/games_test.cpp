#include "tests/support/games.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "core/games/board_picture.hpp"
#include "core/games/match.hpp"
#include "core/games/positions.hpp"
#include "envs/games/connect_four.hpp"

namespace hone::test {
namespace {

std::vector<float> encoded(const Game& game, const GameSpec& spec) {
  std::vector<float> obs(spec.observation.size(), NAN);
  game.encode(obs);
  return obs;
}

std::vector<float> moved(const std::vector<float>& obs, const Symmetry& symmetry) {
  std::vector<float> result(obs.size(), NAN);
  for (std::size_t i = 0; i < obs.size(); ++i) {
    result[symmetry.observation[i]] = obs[i];
  }
  return result;
}

class EveryGame : public testing::TestWithParam<std::pair<std::string, std::string>> {
 protected:
  std::vector<int> random_game(Rng& rng) const {
    std::vector<int> moves;
    for (const auto game = start_->clone(); !is_over(*game); game->play(moves.back())) {
      moves.push_back(MoveLister(spec_).random(*game, rng));
    }
    return moves;
  }

  Arena arena_{GetParam().first, GetParam().second};
  std::unique_ptr<Game> start_ = arena_.factory().start();
  GameSpec spec_ = start_->spec();
};

TEST_P(EveryGame, RandomPlayoutsKeepTheContract) {
  Rng rng(1);
  std::set<GameResult> results;
  for (int round = 0; round < 100; ++round) {
    const auto game = start_->clone();
    const auto copy = start_->clone();
    for (const int move : random_game(rng)) {
      const std::vector<int> legal = legal_in(*game);
      ASSERT_EQ(std::set(legal.begin(), legal.end()).size(), legal.size());
      ASSERT_LT(std::ranges::max(legal), spec_.moves());
      const std::vector<float> obs = encoded(*game, spec_);
      ASSERT_TRUE(spec_.observation.contains(obs));
      const Board before = game->board();
      const int seat = game->to_move();
      const int cell = before.targets.at(move);

      copy->assign(*game);
      game->play(move);
      ASSERT_EQ(encoded(*copy, spec_), obs);
      ASSERT_EQ(game->to_move(), 1 - seat);
      if (cell == Board::none) {
        ASSERT_THAT(legal, ElementsAre(move));
        ASSERT_EQ(game->board().stones, before.stones);
      } else {
        ASSERT_EQ(std::pair(before.stones[cell], game->board().stones[cell]),
                  std::pair(Board::none, seat));
        ASSERT_EQ(move_at(before, center_of(before, cell)), move);
      }
    }
    results.insert(game->result());
  }
  EXPECT_THAT(results, testing::IsSupersetOf({GameResult::first_wins, GameResult::second_wins}));
}

// Half of Othello's symmetries swap the colours of its first position, so no game has such a twin.
TEST_P(EveryGame, AMirroredGameIsTheSameGame) {
  Rng rng(2);
  std::size_t checked = 0;
  for (const Symmetry& symmetry : spec_.symmetries) {
    if (moved(encoded(*start_, spec_), symmetry) != encoded(*start_, spec_)) {
      continue;
    }
    ++checked;
    const auto game = start_->clone();
    const auto twin = start_->clone();
    for (const int move : random_game(rng)) {
      ASSERT_THAT(legal_in(*twin), testing::Contains(symmetry.moves[move]));
      game->play(move);
      twin->play(symmetry.moves[move]);
      ASSERT_EQ(encoded(*twin, spec_), moved(encoded(*game, spec_), symmetry));
      ASSERT_EQ(twin->result(), game->result());
    }
  }
  EXPECT_EQ(checked, GetParam().first == "Othello" ? 3 : spec_.symmetries.size());
}

TEST_P(EveryGame, PlainSearchBeatsRandomMoves) {
  const Tally tally(play_match(*arena_.factory().player("mcts:100"), "random", arena_.factory(),
                               {.episodes = 20}));
  EXPECT_GE(tally.score(), 0.85);
}

TEST_P(EveryGame, AsAnEnvironmentItSeatsTheAgentOnBothSidesAndPaysItsWins) {
  GameEnv env({arena_.factory().start(), std::make_shared<Opponents>(random_player(spec_)), 4});
  std::vector<float> obs(spec_.observation.size());
  std::set<std::pair<int, double>> seen;
  Rng rng;
  for (int seed = 0; seed < 60; ++seed) {
    env.reset(seed, obs);
    const int seat = env.game().to_move();
    StepResult result;
    while (!result.terminated) {
      ASSERT_EQ(std::pair(env.game().to_move(), result.reward), std::pair(seat, 0.0));
      const auto move = static_cast<float>(MoveLister(spec_).random(env.game(), rng));
      result = env.step(Action({&move, 1}), obs);
    }
    EXPECT_EQ(result.reward > 0, env.game().result() == win_for(seat));
    EXPECT_EQ(result.reward < 0, env.game().result() == win_for(1 - seat));
    seen.insert({seat, result.reward});
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({std::pair(0, 1.0), {0, -1.0}, {1, 1.0}, {1, -1.0}}));
  const float outside = 99;
  env.reset(0, obs);
  EXPECT_THAT([&] { env.step(Action({&outside, 1}), obs); }, fails_with("99 is not a legal move"));
}

INSTANTIATE_TEST_SUITE_P(, EveryGame,
                         testing::Values(std::pair("TicTacToe", ""), std::pair("ConnectFour", ""),
                                         std::pair("Othello", ""),
                                         std::pair("Othello", "env.size=6")),
                         [](const auto& test) {
                           return identifier(test.param.first + test.param.second);
                         });

TEST(GameCounts, TicTacToeHasItsPositionsAndGames) {
  const Arena arena("TicTacToe");
  std::map<GameResult, int> games;
  std::set<std::vector<int>> positions;
  const std::function<void(const Game&)> visit = [&](const Game& game) {
    positions.insert(game.board().stones);
    if (is_over(game)) {
      ++games[game.result()];
      return;
    }
    for (const int move : legal_in(game)) {
      visit(*played(game, move));
    }
  };
  visit(*arena.after(""));
  EXPECT_EQ(positions.size(), 5478);
  EXPECT_EQ(games[GameResult::first_wins], 131'184);
  EXPECT_EQ(games[GameResult::second_wins], 77'904);
  EXPECT_EQ(games[GameResult::draw], 46'080);
}

TEST(GameCounts, ConnectFourHasItsPositionsAtEachPly) {
  std::vector<ConnectFour> level(1);
  std::array<int, Grid::columns> moves{};
  for (const std::size_t expected :
       {7, 49, 238, 1120, 4263, 16'422, 54'859, 184'275, 558'186, 1'662'623}) {
    std::unordered_map<Bits, ConnectFour> next;
    next.reserve(expected);
    for (const ConnectFour& game : level) {
      for (const int move : std::span(moves).first(is_over(game) ? 0 : game.legal_moves(moves))) {
        ConnectFour child = game;
        child.play(move);
        next.emplace(child.grid().key(), child);
      }
    }
    ASSERT_EQ(next.size(), expected);
    level.clear();
    for (const auto& entry : next) {
      level.push_back(entry.second);
    }
  }
}

std::int64_t perft(const Game& game, int depth) {
  if (is_over(game)) {
    return 1;
  }
  const std::vector<int> moves = legal_in(game);
  std::int64_t count = depth == 1 ? std::ssize(moves) : 0;
  for (const int move : depth == 1 ? std::span<const int>() : moves) {
    count += perft(*played(game, move), depth - 1);
  }
  return count;
}

TEST(GameCounts, OthelloHasItsLinesAtEachDepth) {
  const auto start = Arena("Othello").after("");
  int depth = 0;
  for (const int expected : {4, 12, 56, 244, 1396, 8200, 55'092, 390'216, 3'005'288}) {
    EXPECT_EQ(perft(*start, ++depth), expected);
  }
  EXPECT_THAT(legal_in(*start), ElementsAre(19, 26, 37, 44));  // d3, c4, f5 and e6
}

// The small board is the middle of the large one, and turns the same discs while both stay inside.
TEST(GameCounts, SmallOthelloPlaysLikeTheMiddleOfTheLargeBoard) {
  Rng rng;
  for (int round = 0; round < 200; ++round) {
    const auto small = Arena("Othello", "env.size=6").after("");
    const auto large = Arena("Othello").after("");
    while (!is_over(*small) && legal_in(*small)[0] != 36) {
      std::vector<int> inside;
      for (const int move : legal_in(*large)) {
        if (std::min(move / 8, move % 8) > 0 && std::max(move / 8, move % 8) < 7) {
          inside.push_back((move / 8 - 1) * 6 + move % 8 - 1);
        }
      }
      ASSERT_EQ(legal_in(*small), inside);
      const int move = inside[rng.below(static_cast<int>(inside.size()))];
      small->play(move);
      large->play((move / 6 + 1) * 8 + move % 6 + 1);
    }
  }
}

TEST(Opponents, PerfectNeverLosesAndVariesItsGames) {
  const Arena arena("TicTacToe");
  const auto perfect = arena.factory().player("perfect");
  const Tally against_itself(play_match(*perfect, "perfect", arena.factory(), {}));
  EXPECT_EQ(against_itself.draws, 100);
  const Tally against_random(play_match(*perfect, "random", arena.factory(), {.episodes = 500}));
  EXPECT_EQ(against_random.losses, 0);
  EXPECT_GT(against_random.wins, 400);

  std::set<int> replies;
  Rng rng;
  std::vector<float> memory;
  for (int round = 0; round < 100; ++round) {
    replies.insert(perfect->choose({*arena.after("b2"), rng, memory}));
  }
  EXPECT_THAT(replies, ElementsAre(0, 2, 6, 8));
}

TEST(Opponents, AnUnknownOneIsRefused) {
  const Arena arena("ConnectFour");
  EXPECT_THAT([&] { arena.factory().player("minimax"); },
              fails_with("random, mcts:N, perfect or a run"));
  EXPECT_THAT([&] { arena.factory().player("mcts:0"); }, fails_with("mcts:N takes from 1"));
  EXPECT_THAT([&] { arena.factory().player("perfect"); }, fails_with("too large"));
}

// SciPy's Wilson interval of 75 in 100 is 0.65696 to 0.82455.
TEST(Matches, EloAndItsIntervalFollowFromTheScore) {
  Evaluation match{std::vector<EvalEpisode>(100, {{1}})};
  const Tally perfect(match);
  EXPECT_EQ(std::pair(perfect.elo(), perfect.elo_interval().high),
            (std::pair<double, double>(INFINITY, INFINITY)));
  EXPECT_NEAR(perfect.elo_interval().low, 566.2, 0.1);
  std::fill_n(match.episodes.begin(), 30, EvalEpisode{{0}});
  std::fill_n(match.episodes.begin(), 20, EvalEpisode{{-1}});
  const Tally tally(match);
  EXPECT_EQ(std::tuple(tally.wins, tally.draws, tally.losses), std::tuple(70, 10, 20));
  EXPECT_NEAR(tally.elo(), 190.85, 0.01);
  EXPECT_NEAR(tally.elo_interval().low, 112.9, 0.1);
  EXPECT_NEAR(tally.elo_interval().high, 268.8, 0.1);
}

class PositionFiles : public testing::Test {
 protected:
  PositionFile read(std::string_view text) const {
    return read_positions(folder_.write("positions.txt", text), *Arena("ConnectFour").after(""));
  }

  TemporaryFolder folder_;
};

TEST_F(PositionFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string_view text : {"445 -3\n12\n",
                                      "\xef\xbb\xbf"
                                      "445 -3\r\n\r\n  12 \r\n\r\n",
                                      "445,-3\n12,", "445\t-3\n12"}) {
    const PositionFile file = read(text);
    ASSERT_EQ(file.positions.size(), 2);
    EXPECT_THAT(file.positions[0].moves, ElementsAre(3, 3, 4));
    EXPECT_EQ(file.positions[0].score, -3);
    EXPECT_EQ(file.positions[1].score, std::nullopt);
  }
}

TEST_F(PositionFiles, ABadLineIsNamed) {
  EXPECT_THAT([&] { read("44\n\n448\n"); }, fails_with("line 3: '8' does not start with a move"));
  EXPECT_THAT([&] { read("1111111"); }, fails_with("line 1: move 7, '1', is illegal"));
  EXPECT_THAT([&] { read("1212121"); }, fails_with("move 7, '1', ends the game"));
  EXPECT_THAT([&] { read("4 4 5"); }, fails_with("'4 5' is not a score"));
  EXPECT_THAT([&] { read("44 53"); }, fails_with("'53' is not a score"));
  EXPECT_THAT([&] { read("\n \n"); }, fails_with("holds no position"));
}

}  // namespace
}  // namespace hone::test
