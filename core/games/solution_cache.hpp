#pragma once

#include "core/games/positions.hpp"

namespace hone {

struct SolveOptions {
  // The file that keeps this game's answers. If it is damaged or cannot be written, that costs only
  // time and a warning.
  std::filesystem::path cache;
  // 0 uses every core.
  int threads = 0;
  // Called at the start and every few seconds, on any one thread at a time, with how many are left
  // to solve.
  std::function<void(int left)> report = [](int /*left*/) {};
};

// Fills in each position's solution. Throws InputError where a line's score contradicts it.
void solve_positions(PositionFile& file, const SolverMaker& make_solver,
                     const SolveOptions& options);

}  // namespace hone
