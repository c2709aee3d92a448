#include "agents/buffers/rollout_frames.hpp"

#include "agents/nn/tensor.hpp"
#include "core/rows.hpp"
#include "core/text.hpp"

namespace hone {

RolloutFrames::RolloutFrames(const ObservationEncoder& encoder, int steps, int envs)
    : steps_(steps),
      envs_(envs),
      history_(encoder.settings().frame_stack - 1),
      width_(encoder.frame_width()) {
  const bool compact = encoder.space().kind() == Space::Kind::bytes;
  const std::int64_t rows = (steps + std::int64_t{1}) * envs;
  require_memory(
      static_cast<double>(rows + history_ * envs) * static_cast<double>(width_) * (compact ? 1 : 4),
      concat("the frames of n_steps=", steps, " times n_envs=", envs));
  bytes_.resize(compact ? offset_of(rows) : 0);
  floats_.resize(compact ? 0 : offset_of(rows));
  depths_.resize(rows);
}

void RolloutFrames::roll() {
  const auto move_up = [this](auto& frames) {
    if (!frames.empty()) {
      std::copy_n(&frames[offset_of((steps_ - history_) * envs_)], offset_of(0), frames.begin());
    }
  };
  move_up(bytes_);
  move_up(floats_);
  std::ranges::copy(row_of(depths_, steps_, envs_), depths_.begin());
}

void RolloutFrames::put(int step, std::span<const float> obs, const ObservationEncoder& encoder) {
  if (bytes_.empty()) {
    encoder.encode(obs, std::span(floats_).subspan(offset_of(step * envs_), envs_ * width_));
  } else {
    ObservationEncoder::store_bytes(obs, &bytes_[offset_of(step * envs_)]);
  }
}

void RolloutFrames::close(int row, bool ended) {
  depths_[row + envs_] = ended ? 0 : std::min(depths_[row] + 1, history_);
}

void RolloutFrames::read(int row, std::span<float> frames) const {
  const auto count = static_cast<int>(frames.size() / width_);
  for (int age = 0; age < count; ++age) {
    const std::span<float> frame = row_of(frames, count - 1 - age, width_);
    const std::size_t offset = offset_of(row - age * envs_);
    if (age > depths_[row]) {
      std::ranges::fill(frame, 0.0F);
    } else if (bytes_.empty()) {
      std::copy_n(&floats_[offset], width_, frame.begin());
    } else {
      ObservationEncoder::encode_bytes({&bytes_[offset], width_}, frame.data());
    }
  }
}

// Only what `roll` will read.
void RolloutFrames::archive(const Archive& archive) {
  const auto tail = [this](auto& frames) {
    return std::span(frames).subspan(offset_of((steps_ - history_) * envs_), offset_of(0));
  };
  if (bytes_.empty()) {
    archive.array("frames", tail(floats_));
  } else {
    archive.array("frames", tail(bytes_));
  }
  archive.array("depths", row_of(depths_, steps_, envs_));
}

}  // namespace hone
