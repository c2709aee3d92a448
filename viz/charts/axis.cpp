#include "viz/charts/axis.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"

namespace hone {
namespace {

std::string with_suffix(double number, int digits) {
  const double size = std::abs(number);
  if (size < 1e4 || size >= 1e12) {
    return number_text(number, digits);
  }
  const auto [unit, suffix] = size >= 1e6 ? std::pair(1e6, "M") : std::pair(1e3, "k");
  return number_text(number / unit, digits) + suffix;
}

}  // namespace

double Axis::position(double value) const {
  return logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

Axis linear_axis(double low, double high, int most) {
  if (const double size = std::max(std::abs(low), std::abs(high)); high - low <= 1e-7 * size) {
    const double room = size > 1e-300 ? size / 10 : 1;
    low -= room;
    high += room;
  }
  const double least_step = (high - low) / std::max(most, 2);
  const double power = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    step = factor * power >= least_step ? factor * power : step;
  }
  Axis axis{low, high};
  if (!std::isfinite(step)) {
    return axis;
  }
  const auto last = std::llround(std::floor(high / step + 1e-9));
  for (auto count = std::llround(std::ceil(low / step - 1e-9)); count <= last; ++count) {
    const double value = static_cast<double>(count) * step;
    // On an axis that reaches thousands, 5000 stands beside 10k as 5k.
    const bool in_thousands = high >= 1e4 && std::abs(value) >= 1e3 && std::abs(value) < 1e4;
    axis.ticks.push_back({value, in_thousands ? concat(value / 1e3, "k") : with_suffix(value, 10)});
  }
  return axis;
}

Axis padded_axis(double low, double high, int most, double margin) {
  return linear_axis(low - margin * (high - low), high + margin * (high - low), most);
}

Axis marked_axis(std::vector<Tick> marks, bool logarithmic) {
  const double first = marks.front().value;
  const double last = marks.back().value;
  const double share = 0.4 / static_cast<double>(marks.size());
  if (logarithmic) {
    const double room = std::pow(last / first, share);
    return {first / room, last * room, true, std::move(marks)};
  }
  const double room = last > first ? share * (last - first) : std::max(std::abs(first), 1.0);
  return {first - room, last + room, false, std::move(marks)};
}

std::string compact(double number) {
  return with_suffix(number, std::abs(number) >= 999.5 ? 4 : 3);
}

}  // namespace hone
