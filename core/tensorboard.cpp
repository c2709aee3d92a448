#include "core/tensorboard.hpp"

#include <array>
#include <bit>
#include <protozero/pbf_writer.hpp>

#include "core/hash.hpp"

namespace hone::tensorboard {
namespace {

// Field numbers of TensorFlow's event.proto and summary.proto.
constexpr int event_wall_time = 1;
constexpr int event_step = 2;
constexpr int event_file_version = 3;
constexpr int event_summary = 5;
constexpr int summary_value = 1;
constexpr int value_tag = 1;
constexpr int value_simple_value = 2;

constexpr auto crc_table = [] {
  constexpr std::uint32_t castagnoli = 0x82f63b78;
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ (crc % 2 == 1 ? castagnoli : 0);
    }
    table[byte] = crc;
  }
  return table;
}();

void append_guarded(std::string& record, std::string_view bytes) {
  const std::uint32_t masked = std::rotr(crc32c(bytes), 15) + 0xa282ead8;
  record += bytes;
  record += as_chars(std::span(&masked, 1));
}

// A TFRecord is the length and then the data, each followed by its masked CRC.
std::string frame(std::string_view event) {
  const std::uint64_t length = event.size();
  std::string record;
  append_guarded(record, as_chars(std::span(&length, 1)));
  append_guarded(record, event);
  return record;
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc = crc_table[(crc ^ static_cast<std::uint8_t>(byte)) % 256] ^ (crc >> 8U);
  }
  return ~crc;
}

std::string version_record(double wall_time) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(event_wall_time, wall_time);
  event.add_string(event_file_version, "brain.Event:2");
  return frame(bytes);
}

std::string scalars_record(double wall_time, std::int64_t step, std::span<const Metric> metrics) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(event_wall_time, wall_time);
  event.add_int64(event_step, step);
  {
    protozero::pbf_writer summary(event, event_summary);
    for (const Metric& metric : metrics) {
      protozero::pbf_writer value(summary, summary_value);
      value.add_string(value_tag, metric.tag);
      value.add_float(value_simple_value, static_cast<float>(metric.value));
    }
  }
  return frame(bytes);
}

}  // namespace hone::tensorboard
