#include "core/io/tensorboard.hpp"

#include <array>
#include <bit>
#include <hone/core/error.hpp>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/io/log_file.hpp"
#include "core/os/os.hpp"

namespace hone::tensorboard {
namespace {

// Field numbers of TensorFlow's event.proto, summary.proto and tensor.proto.
constexpr int event_wall_time = 1;
constexpr int event_step = 2;
constexpr int event_file_version = 3;
constexpr int event_summary = 5;
constexpr int summary_value = 1;
constexpr int value_tag = 1;
constexpr int value_simple_value = 2;
constexpr int value_tensor = 8;
constexpr int tensor_dtype = 1;
constexpr int tensor_content = 4;
constexpr int tensor_float_val = 5;
constexpr int tensor_double_val = 6;
constexpr int dtype_float = 1;
constexpr int dtype_double = 2;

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

template <class Number>
Number number_in(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

// TensorFlow 2 writes a scalar as a tensor of one element.
std::optional<double> scalar_in(protozero::pbf_reader tensor) {
  using enum protozero::pbf_wire_type;
  int dtype = 0;
  std::string bytes;
  while (tensor.next()) {
    const auto field = static_cast<int>(tensor.tag());
    const bool holds_data =
        field == tensor_content || field == tensor_float_val || field == tensor_double_val;
    if (field == tensor_dtype && tensor.wire_type() == varint) {
      dtype = tensor.get_enum();
    } else if (holds_data && tensor.wire_type() == length_delimited) {
      bytes = tensor.get_string();
    } else {
      tensor.skip();
    }
  }
  if (dtype == dtype_float && bytes.size() == sizeof(float)) {
    return number_in<float>(bytes);
  }
  return dtype == dtype_double && bytes.size() == sizeof(double)
             ? std::optional(number_in<double>(bytes))
             : std::nullopt;
}

void read_event(std::string_view bytes, const std::function<void(const Scalar&)>& take) {
  using enum protozero::pbf_wire_type;
  const protozero::pbf_reader event(bytes.data(), bytes.size());
  Scalar scalar;
  if (auto copy = event; copy.next(event_wall_time, fixed64)) {
    scalar.wall_time = copy.get_double();
  }
  if (auto copy = event; copy.next(event_step, varint)) {
    scalar.step = copy.get_int64();
  }
  protozero::pbf_reader summary;
  if (auto copy = event; copy.next(event_summary, length_delimited)) {
    summary = copy.get_message();
  }
  while (summary.next(summary_value, length_delimited)) {
    const protozero::pbf_reader value = summary.get_message();
    std::optional<double> number;
    if (auto copy = value; copy.next(value_simple_value, fixed32)) {
      number = copy.get_float();
    } else if (copy = value; copy.next(value_tensor, length_delimited)) {
      number = scalar_in(copy.get_message());
    }
    if (auto copy = value; number && copy.next(value_tag, length_delimited)) {
      scalar.tag = copy.get_string();
      scalar.value = *number;
      take(scalar);
    }
  }
}

}  // namespace

std::string frame(std::string_view event) {
  const std::uint64_t length = event.size();
  std::string record;
  append_guarded(record, as_chars(std::span(&length, 1)));
  append_guarded(record, event);
  return record;
}

void read_scalars(const std::filesystem::path& file,
                  const std::function<void(const Scalar&)>& take) {
  constexpr std::size_t guarded_length = 12;
  constexpr std::size_t overhead = 16;
  const std::string contents = os::read_file(file, largest_log);
  for (std::string_view rest = contents; !rest.empty();) {
    const auto refuse = [&] {
      throw InputError(concat(file.string(), ": the record at byte ", contents.size() - rest.size(),
                              " is damaged, or it is no event file"));
    };
    const auto length = number_in<std::uint64_t>(rest);
    std::string guarded;
    append_guarded(guarded, rest.substr(0, sizeof(length)));
    if (rest.size() >= guarded_length && !rest.starts_with(guarded)) {
      refuse();
    }
    if (rest.size() < overhead || length > rest.size() - overhead) {
      warn(file.string() + ": its last record is left out, since it is cut short");
      return;
    }
    const std::string_view event = rest.substr(guarded_length, length);
    if (!rest.starts_with(frame(event))) {
      refuse();
    }
    try {
      read_event(event, take);
    } catch (const protozero::exception&) {
      refuse();
    }
    rest.remove_prefix(overhead + length);
  }
}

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
