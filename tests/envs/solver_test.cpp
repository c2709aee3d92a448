#include "core/games/solution_cache.hpp"
#include "core/os/thread_pool.hpp"
#include "envs/games/connect_four_solver.hpp"
#include "tests/support/games.hpp"

namespace hone::test {
namespace {

int minimax_score(const ConnectFour& game) {
  int best = -Grid::cells;
  for (const int move : legal_in(game)) {
    ConnectFour next = game;
    next.play(move);
    const int winners_stones = (next.grid().plies + 1) / 2;
    const int ending = next.result() == GameResult::draw ? 0 : 22 - winners_stones;
    best = std::max(best, is_over(next) ? ending : -minimax_score(next));
  }
  return best;
}

TEST(ConnectFourSolver, AgreesWithTryingEverythingLateInTheGame) {
  ConnectFourSolver solver;
  MoveLister lister(ConnectFour().spec());
  Rng rng;
  for (int checked = 0; checked < 300;) {
    ConnectFour game;
    std::vector<int> moves;
    lister.open_at_random(game, 33 + checked % 9, rng, moves);
    if (moves.size() >= 33) {
      const int score = minimax_score(game);
      ASSERT_EQ(solver.score(game.grid()), score) << join(moves, " ");
      ASSERT_EQ(solve(solver, game, legal_in(game)).outcome, std::clamp(score, -1, 1));
      ++checked;
    }
  }
}

class SolvedPositions : public testing::TestWithParam<std::string> {};

TEST_P(SolvedPositions, GetTheirExactScores) {
  const std::filesystem::path reference = reference_folder();
  if (reference.empty()) {
    GTEST_SKIP() << "HONE_REFERENCE_DIR is not set";
  }
  const PositionFile file = read_positions(reference / "connect_four" / GetParam(), ConnectFour());
  ASSERT_EQ(file.positions.size(), 1000);
  ThreadPool pool(std::min(os::core_count(), 4));
  std::vector<ConnectFourSolver> solvers(pool.size());
  pool.for_each(1000, [&](int index, int thread) {
    const Position& position = file.positions[index];
    const Grid& grid = dynamic_cast<const ConnectFour&>(*position.game).grid();
    EXPECT_EQ(solvers[thread].score(grid), position.score) << "line " << position.line;
  });
}

INSTANTIATE_TEST_SUITE_P(, SolvedPositions,
                         testing::Values("Test_L3_R1", "Test_L2_R2", "Test_L1_R2"),
                         [](const auto& test) { return test.param; });

TEST(SolutionCache, AnswersOnceAndSurvivesDamage) {
  const Arena arena("TicTacToe");
  const TemporaryFolder folder;
  int solvers_made = 0;
  const auto solved = [&](std::string_view text) {
    PositionFile file = read_positions(folder.write("positions", text), *arena.after(""));
    solve_positions(file,
                    [&] {
                      ++solvers_made;
                      return arena.factory().solver()();
                    },
                    {folder / "cache", 1});
    return file;
  };
  // Against a corner only the centre draws. After the third line X has two threats.
  const std::string text = "a1 0\nb2\na1b1b2c3a3 -1\n";
  for (const int expected_solvers : {1, 1, 2}) {
    if (expected_solvers == 2) {
      folder.write("cache", "damaged");
    }
    const PositionFile file = solved(text);
    EXPECT_EQ(solvers_made, expected_solvers);
    EXPECT_THAT(file.positions[0].solution.keeping, ElementsAre(4));
    EXPECT_DOUBLE_EQ(random_accuracy(file).all, (1.0 / 8 + 0.5 + 1) / 3);
    EXPECT_DOUBLE_EQ(random_accuracy(file).not_lost.value_or(0), (1.0 / 8 + 0.5) / 2);
    EXPECT_EQ(accuracy_of(*arena.factory().player("perfect"), file, 0, 1).all, 1);
  }
  EXPECT_THAT([&] { solved("b2\na1 4\n"); },
              fails_with("line 2: the score is 4, but the player to move draws"));
}

}  // namespace
}  // namespace hone::test
