#pragma once

// Exact answers, to measure players against. Nothing that learns or searches uses them.

#include <functional>
#include <hone/core/game.hpp>
#include <memory>
#include <vector>

namespace hone {

// One thread uses it at a time. An outcome is 1, 0 or -1, for the player to move.
class Solver {
 public:
  virtual ~Solver() = default;

  // Whether the player to move can force at least `outcome`, which is 0 or 1, in an undecided game.
  virtual bool can_force(const Game& game, int outcome) = 0;
};

using SolverMaker = std::function<std::unique_ptr<Solver>()>;

// Tries everything, and remembers positions by their observations. For tiny games.
std::unique_ptr<Solver> exhaustive_solver(const GameSpec& spec);

struct Solution {
  int outcome = 0;
  // The moves after which it can still be forced. In a lost position that is all of them.
  std::vector<int> keeping;
};

Solution solve(Solver& solver, const Game& game, std::span<const int> legal);

}  // namespace hone
