#pragma once

// Text for people and text from people. Nothing here depends on the locale.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// fmt formats all numbers, and only text.cpp includes it: it is slow to compile, and conda's
// LibTorch puts another version on the include path of `agents`.
std::string number_text(std::int64_t number);
std::string number_text(std::uint64_t number);
// With at most that many significant digits.
std::string number_text(double number, int digits = 6);

// One part of what `concat` joins.
class TextPart {
 public:
  explicit TextPart(std::string_view text) : borrowed_(text) {}
  explicit TextPart(char letter) : own_(1, letter) {}
  explicit TextPart(std::signed_integral auto number) : own_(number_text(std::int64_t{number})) {}
  explicit TextPart(std::unsigned_integral auto number)
      : own_(number_text(std::uint64_t{number})) {}
  explicit TextPart(std::floating_point auto number) : own_(number_text(double{number})) {}

  std::string_view text() const { return own_.empty() ? borrowed_ : own_; }

 private:
  std::string_view borrowed_;
  std::string own_;
};
std::string concat_parts(std::initializer_list<TextPart> parts);

template <class... Parts>
std::string concat(const Parts&... parts) {
  return concat_parts({TextPart(parts)...});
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
// With an exponent, and enough digits to read back as the same float.
std::string scientific(float number);
// In hexadecimal or octal, with zeros in front up to that many digits.
std::string hexadecimal(std::uint64_t number, int digits = 1);
std::string octal(std::uint64_t number, int digits = 1);
// `text` with spaces after it or before it, up to `width` columns.
std::string align_left(std::string_view text, int width);
std::string align_right(std::string_view text, int width);
// As `fixed`, but a number below 0.1 gets that many significant digits.
std::string decimals_or_digits(double number, int decimals);
// With one decimal from 10 up, two from 0.1 up, and two significant digits below.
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
// A whole number, in any form that `parse_number` takes, or such as "10k" and "1.5M".
std::optional<std::int64_t> parse_integer(std::string_view text);

// "unknown `what` 'name'; did you mean ...?", with the nearest of `known`. If none is near, it
// ends with `otherwise`, or lists them all.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known, std::string_view otherwise = "");

// Prints "warning: ..." on stderr.
void warn(std::string_view message);

}  // namespace hone
