#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/settings.hpp>
#include <hone/core/space.hpp>
#include <span>
#include <vector>

#include "agents/preprocess/running_moments.hpp"
#include "agents/tensor/tensor.hpp"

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

// Turns observations into a network's input: a box is copied or normalised, bytes stay bytes,
// and a choice becomes one-hot, or the number of its row in an embedding. That is a frame.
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

  // Of the elements of that input: bytes for a space of bytes, and otherwise floats.
  at::ScalarType type() const { return holds_bytes() ? at::kByte : at::kFloat; }
  bool holds_bytes() const { return space_.kind() == Space::Kind::bytes; }
  std::size_t frame_bytes() const { return frame_width() * (holds_bytes() ? 1 : sizeof(float)); }
  // Zeros on the CPU, with a row for each input.
  Tensor input_matrix(std::int64_t rows) const { return host_matrix(rows, width(), type()); }

  // Adds rows of observations to the statistics, where it normalises.
  void observe(std::span<const float> rows);
  // A frame for each row, into memory of a matrix of `type`.
  void write_frames(std::span<const float> rows, std::span<std::uint8_t> memory) const;
  // The same in floats, with bytes scaled as a network's first layer scales them.
  void encode(std::span<const float> rows, std::span<float> encoded) const;
  // The option that a discrete observation has for one choice. Throws if it is out of range.
  std::size_t option_in(float value, std::size_t choice) const;
  // Environments give bytes as floats from 0 to 255.
  static void store_bytes(std::span<const float> rows, std::uint8_t* bytes);

  RunningMoments& moments() { return moments_; }

  void archive(const Archive& archive);

 private:
  void encode_rows(std::span<const float> rows, std::span<float> encoded) const;
  void encode_choices(std::span<const float> rows, std::span<float> encoded) const;

  Space space_;
  EncoderSettings settings_;
  RunningMoments moments_;
};

}  // namespace hone
