#pragma once

// Files of positions, and how often a player's move in them is one that a solver allows.

#include <filesystem>
#include <optional>

#include "core/games/player.hpp"

namespace hone {

struct Position {
  int line = 0;
  std::vector<int> moves;
  std::unique_ptr<Game> game;
  // As the file gives it. Only its sign counts.
  std::optional<std::int64_t> score;
  Solution solution;
};

struct PositionFile {
  std::filesystem::path path;
  std::vector<Position> positions;

  [[noreturn]] void refuse(int line, const std::string& cause) const;
};

// Each line has the names of moves with nothing between them, and may go on with a score. Throws an
// InputError that names the first bad line.
PositionFile read_positions(const std::filesystem::path& path, const Game& start);

// The share of positions in which the move kept the outcome.
struct Accuracy {
  double all = 0;
  // In a lost position every move keeps it. Unset where all are lost.
  std::optional<double> not_lost;
};

// These need the solutions.
Accuracy accuracy_of(const Player& player, const PositionFile& file, std::uint64_t seed,
                     int threads);
// The exact expectation for a random move.
Accuracy random_accuracy(const PositionFile& file);
int count_not_lost(const PositionFile& file);

}  // namespace hone
