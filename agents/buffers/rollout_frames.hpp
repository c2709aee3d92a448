#pragma once

#include "agents/preprocess/observation_encoder.hpp"
#include "core/os/parallel.hpp"

namespace hone {

// A rollout's observations where floats for each row would be wasteful: each frame is kept once,
// however many stacks it is in, and bytes stay bytes. Row step * envs + env is as in `Rollout`, and
// there is one step more, for where the environments stand at the end.
class RolloutFrames {
 public:
  static bool serves(const ObservationEncoder& encoder) {
    return encoder.settings().frame_stack > 1 || encoder.holds_bytes();
  }

  // Throws InputError if it would not fit in memory.
  RolloutFrames(const ObservationEncoder& encoder, int steps, int envs);

  // Starts a rollout where the last one ended.
  void roll();
  void put(int step, std::span<const float> obs, const ObservationEncoder& encoder);
  // Says whether the step of `row` ended its episode.
  void close(int row, bool ended);

  // Fills memory of the encoder's type with as many frames as fit, the last being that of `row`.
  void read(int row, std::span<std::uint8_t> stack) const;
  // The same for each row i of a matrix, from the row `source(i)`.
  template <class Source>
  void read_rows(const Tensor& stacks, const Source& source) const {
    const auto bytes = static_cast<double>(stacks.size(1) * stacks.itemsize());
    for_each_range(static_cast<int>(stacks.size(0)), 30 + 0.05 * bytes, [&](int first, int last) {
      for (int i = first; i < last; ++i) {
        read(source(i), bytes_of_row(stacks, i));
      }
    });
  }

  void archive(const Archive& archive);

 private:
  // The memory of `count` frames, from that of `row`.
  std::span<std::uint8_t> frames_from(std::int64_t row, std::int64_t count) const;

  int steps_;
  int envs_;
  int history_;  // frames before the newest in a stack
  std::size_t frame_bytes_;
  // A row for each frame. It begins with `history_` steps of the rollout before.
  Tensor frames_;
  // For each row, how many of the frames before it are of its own episode.
  std::vector<std::uint8_t> depths_;
};

}  // namespace hone
