#pragma once

#include <vector>

#include "core/games/solver.hpp"
#include "envs/games/connect_four.hpp"

namespace hone {

// Alpha-beta search with null windows and a table of bounds, which takes 64 MB. The scores, and
// trying first the moves that make most threats, follow Pascal Pons' "Solving Connect Four".
class ConnectFourSolver final : public Solver {
 public:
  ConnectFourSolver();

  // For the player to move in an undecided game: 0 for a draw, and otherwise 22 less the stones
  // that the winner will have played, negative for a loss.
  int score(const Grid& grid);
  // `game` is a `ConnectFour`.
  bool can_force(const Game& game, int outcome) override;

 private:
  struct Bounds {
    int low = 0;
    int high = 0;
  };

  int probe(const Grid& grid, int aim);
  int try_moves(const Grid& grid, Bits moves, int aim);
  Bits& slot_of(const Grid& grid);
  Bounds recall(const Grid& grid);
  void remember(const Grid& grid, Bounds bounds);

  std::vector<Bits> table_;
};

}  // namespace hone
