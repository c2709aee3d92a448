#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "core/io/json_fwd.hpp"

namespace hone {

template <class T, class>
struct JsonConverter : nlohmann::adl_serializer<T> {};

[[noreturn]] void refuse_as_integer(double number);

// Reading a number as an integer throws InputError unless that keeps its value. The library's own
// conversion is a cast, which wraps, truncates or is undefined.
template <std::integral T>
  requires(sizeof(T) > 1)
struct JsonConverter<T> : nlohmann::adl_serializer<T> {
  template <class AnyJson>
  static void from_json(const AnyJson& json, T& value) {
    if (json.is_number() && !fits(json)) {
      refuse_as_integer(json.template get<double>());
    }
    nlohmann::adl_serializer<T>::from_json(json, value);
  }

 private:
  template <class AnyJson>
  static bool fits(const AnyJson& json) {
    if (json.is_number_unsigned()) {
      return std::in_range<T>(json.template get_ref<const std::uint64_t&>());
    }
    if (json.is_number_integer()) {
      return std::in_range<T>(json.template get_ref<const std::int64_t&>());
    }
    using Limits = std::numeric_limits<T>;
    const double number = json.template get_ref<const double&>();
    return number == std::trunc(number) && number >= static_cast<double>(Limits::min()) &&
           number < std::ldexp(1.0, Limits::digits);
  }
};

// Other folders parse only through these two. The parser is slow to compile, and the linker might
// take their less optimised copy of it.

// Parses JSON that a program wrote. Throws InputError if it is malformed or nested too deeply for
// that.
SortedJson parse_json(std::string_view text);

// The same with its keys in their order, for a short text.
Json parse_ordered_json(std::string_view text);

// One line, or indented lines where `indent` is given. Invalid UTF-8 is replaced.
std::string json_text(const Json& json, int indent = -1);

}  // namespace hone
