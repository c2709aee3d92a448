#pragma once

// Text for people and text from people. Nothing here depends on the locale.

#include <cstdint>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += concat(before, item);
    before = separator;
  }
  return text;
}

// The shortest text that reads back as the same number.
std::string shortest(double number);
std::string fixed(double number, int decimals);
// With two decimals below 10, and otherwise one.
std::string score_figure(double score);
// 1234567 as "1,234,567".
std::string with_commas(std::int64_t number);
// "4.2 s", "3 min 05 s" or "2 h 10 min".
std::string duration_text(double seconds);
// "12.5 MB" or "3.1 GB".
std::string bytes_text(double bytes);
// `text` in single quotes, cut short and with control characters escaped so that it fits on a line.
std::string quote(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// A finite number such as "0.5", "+1e5" or "100_000".
std::optional<double> parse_number(std::string_view text);
// A whole number, in any form that `parse_number` takes.
std::optional<std::int64_t> parse_integer(std::string_view text);

// "unknown `what` 'name'; did you mean ...?", with the nearest of `known`. If none is near, it
// ends with `otherwise`, or lists them all.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known, std::string_view otherwise = "");

// Prints "warning: ..." on stderr.
void warn(std::string_view message);

}  // namespace hone
