#pragma once

#include <filesystem>
#include <optional>

#include "viz/board/board_stage.hpp"
#include "viz/paint/layers.hpp"
#include "viz/stage/stage.hpp"

namespace hone {

struct RecordOptions {
  int episodes = 1;
  // Ends the recording after this many steps. A PNG shows this step, or else the episode's middle.
  std::optional<std::int64_t> steps;
  std::optional<Size> size;
  // Steps of real time in each second of the recording.
  double speed = 1;
  bool panel = true;
};

// Writes a PNG, GIF or MP4, as the path's ending says, and returns the number of frames.
int record(Stage& stage, const std::filesystem::path& path, const RecordOptions& options);
// Each move is a step, and the sides change seats after each game.
int record(BoardStage& stage, const std::filesystem::path& path, const RecordOptions& options);

}  // namespace hone
