#pragma once

// The records of a TensorBoard event file.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <hone/core/metrics.hpp>
#include <span>
#include <string>
#include <string_view>

namespace hone::tensorboard {

// The record that opens a file. Times are seconds since 1970.
std::string version_record(double wall_time);
std::string scalars_record(double wall_time, std::int64_t step, std::span<const Metric> metrics);

struct Scalar {
  double wall_time = 0;
  std::int64_t step = 0;
  std::string tag;
  double value = 0;
};
// Passes over images, text and a last record that is half written. Throws InputError on damage.
void read_scalars(const std::filesystem::path& file,
                  const std::function<void(const Scalar&)>& take);

// A TFRecord is the length and then the data, each followed by its masked CRC.
std::string frame(std::string_view event);

// CRC-32C, which guards each record.
std::uint32_t crc32c(std::string_view bytes);

}  // namespace hone::tensorboard
