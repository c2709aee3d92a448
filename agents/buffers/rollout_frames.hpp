#pragma once

#include "agents/nn/observation_encoder.hpp"

namespace hone {

// A rollout's observations where floats for each row would be wasteful: each frame is kept once,
// however many stacks it is in, and bytes stay bytes. Row step * envs + env is as in `Rollout`, and
// there is one step more, for where the environments stand at the end.
class RolloutFrames {
 public:
  static bool serves(const ObservationEncoder& encoder) {
    return encoder.settings().frame_stack > 1 || encoder.space().kind() == Space::Kind::bytes;
  }

  // Throws InputError if it would not fit in memory.
  RolloutFrames(const ObservationEncoder& encoder, int steps, int envs);

  // Starts a rollout where the last one ended.
  void roll();
  void put(int step, std::span<const float> obs, const ObservationEncoder& encoder);
  // Says whether the step of `row` ended its episode.
  void close(int row, bool ended);

  // Fills `frames` with as many as it has room for, the last being that of `row`.
  void read(int row, std::span<float> frames) const;

  void archive(const Archive& archive);

 private:
  std::size_t offset_of(std::int64_t row) const { return (row + history_ * envs_) * width_; }

  int steps_;
  int envs_;
  int history_;  // frames before the newest in a stack
  std::size_t width_;
  // One of the two is used. They begin with `history_` steps of the rollout before.
  std::vector<std::uint8_t> bytes_;
  std::vector<float> floats_;
  // For each row, how many of the frames before it are of its own episode.
  std::vector<std::uint8_t> depths_;
};

}  // namespace hone
