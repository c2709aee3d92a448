#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/settings.hpp>
#include <hone/core/space.hpp>
#include <span>
#include <vector>

#include "agents/nn/running_moments.hpp"

namespace hone {

inline constexpr int most_frames = 256;

struct EncoderSettings {
  bool norm_obs = false;
  double clip_obs = 10;
  int frame_stack = 1;
  int embedding_size = 0;

  void declare(Settings& settings);
};

void declare_frame_stack(Settings& settings, int& frame_stack);

// Turns observations into a network's input: a box is copied or normalised, bytes are scaled to
// [0, 1], and a choice becomes one-hot, or the number of its row in an embedding. That is a frame.
// A network reads the latest `frame_stack` frames, oldest first, with zeros from before the
// episode.
class ObservationEncoder {
 public:
  // Throws InputError if the settings do not fit the space.
  ObservationEncoder(Space space, const EncoderSettings& settings);

  const Space& space() const { return space_; }
  const EncoderSettings& settings() const { return settings_; }
  int frame_width() const {
    return space_.is_choice() && settings_.embedding_size == 0 ? space_.options() : space_.size();
  }
  // The length of a network's input.
  int width() const { return settings_.frame_stack * frame_width(); }

  // Adds rows of observations to the statistics, where it normalises.
  void observe(std::span<const float> rows);
  // A frame for each row.
  void encode(std::span<const float> rows, std::span<float> encoded) const;
  // The same for bytes that were stored as bytes, and the way there.
  static void encode_bytes(std::span<const std::uint8_t> bytes, float* encoded);
  static void store_bytes(std::span<const float> rows, std::uint8_t* bytes);

  RunningMoments& moments() { return moments_; }

  void archive(const Archive& archive);

 private:
  void encode_choices(std::span<const float> rows, std::span<float> encoded) const;

  Space space_;
  EncoderSettings settings_;
  RunningMoments moments_;
};

}  // namespace hone
