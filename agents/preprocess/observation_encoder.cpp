#include "agents/preprocess/observation_encoder.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/network_spec.hpp"
#include "core/base/text.hpp"
#include "core/os/parallel.hpp"

namespace hone {

void EncoderSettings::declare(Settings& settings) {
  settings.add("norm_obs", norm_obs, "Standardise observations by their running mean and variance");
  settings.add("clip_obs", clip_obs, "Bound on a standardised observation")
      .above(0)
      .only_if([this] { return norm_obs; }, "norm_obs=true");
  declare_frame_stack(settings, frame_stack);
  settings
      .add("embedding_size", embedding_size,
           "Size of the learned embedding of a discrete observation; 0 is one-hot")
      .between(0, widest_layer);
}

void declare_frame_stack(Settings& settings, int& frame_stack) {
  settings
      .add("frame_stack", frame_stack,
           "Frame stacking: the number of latest observations that the agent sees")
      .between(1, most_frames);
}

ObservationEncoder::ObservationEncoder(Space space, const EncoderSettings& settings)
    : space_(std::move(space)),
      settings_(settings),
      moments_(settings.norm_obs && space_.kind() == Space::Kind::box ? space_.size() : 0) {
  if (settings.norm_obs && space_.kind() != Space::Kind::box) {
    throw InputError("norm_obs needs observations that are a Box, not " + space_.describe());
  }
  if (settings.embedding_size > 0 && !space_.is_choice()) {
    throw InputError("embedding_size needs discrete observations, not " + space_.describe());
  }
  constexpr std::int64_t widest_input = 1 << 24;
  if (settings.frame_stack < 1 || settings.frame_stack > most_frames ||
      std::int64_t{settings.frame_stack} * frame_width() > widest_input) {
    throw InputError(
        concat("frame_stack=", settings.frame_stack, " is out of range for ", space_.describe()));
  }
}

void ObservationEncoder::write_frames(std::span<const float> rows,
                                      std::span<std::uint8_t> memory) const {
  if (holds_bytes()) {
    for_each_range(rows.size(), 0.3, [&](std::size_t first, std::size_t last) {
      store_bytes(rows.subspan(first, last - first), &memory[first]);
    });
  } else {
    encode(rows, {reinterpret_cast<float*>(memory.data()), memory.size() / sizeof(float)});
  }
}

void ObservationEncoder::store_bytes(std::span<const float> rows, std::uint8_t* bytes) {
  std::ranges::transform(rows, bytes, [](float byte) {
    return static_cast<std::uint8_t>(std::clamp(byte, 0.0F, 255.0F));
  });
}

void ObservationEncoder::observe(std::span<const float> rows) {
  if (settings_.norm_obs) {
    moments_.add(rows);
  }
}

void ObservationEncoder::encode(std::span<const float> rows, std::span<float> encoded) const {
  const std::size_t size = space_.size();
  const std::size_t width = frame_width();
  for_each_range(rows.size() / size, (settings_.norm_obs ? 1.5 : 0.2) * static_cast<double>(width),
                 [&](std::size_t first, std::size_t last) {
                   encode_rows(rows.subspan(first * size, (last - first) * size),
                               encoded.subspan(first * width));
                 });
}

void ObservationEncoder::encode_rows(std::span<const float> rows, std::span<float> encoded) const {
  if (space_.is_choice()) {
    encode_choices(rows, encoded);
  } else if (holds_bytes()) {
    std::ranges::transform(rows, encoded.begin(), [](float byte) { return byte / 255; });
  } else if (!settings_.norm_obs) {
    std::ranges::copy(rows, encoded.begin());
  } else {
    const double bound = settings_.clip_obs;
    for (std::size_t start = 0; start < rows.size(); start += space_.size()) {
      for (int column = 0; column < space_.size(); ++column) {
        const double score =
            (rows[start + column] - moments_.mean(column)) * moments_.scale(column);
        encoded[start + column] = static_cast<float>(std::clamp(score, -bound, bound));
      }
    }
  }
}

std::size_t ObservationEncoder::option_in(float value, std::size_t choice) const {
  if (std::isnan(value) || value < 0 || value >= static_cast<float>(space_.counts()[choice])) {
    throw std::runtime_error(concat("the observation ", value, " is outside ", space_.describe()));
  }
  return static_cast<std::size_t>(value);
}

void ObservationEncoder::encode_choices(std::span<const float> rows,
                                        std::span<float> encoded) const {
  std::size_t start = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int count = space_.counts()[i % space_.size()];
    const std::size_t option = start + option_in(rows[i], i % space_.size());
    if (settings_.embedding_size > 0) {
      encoded[i] = static_cast<float>(1 + option % space_.options());
    } else {
      std::ranges::fill(encoded.subspan(start, count), 0.0F);
      encoded[option] = 1;
    }
    start += count;
  }
}

void ObservationEncoder::archive(const Archive& archive) {
  if (settings_.norm_obs) {
    moments_.archive(archive);
  }
}

}  // namespace hone
