#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

namespace hone::mujoco {

// The value of an option such as `healthy_z_range`.
struct Range {
  // From text such as "[0.7,inf]" or "(0.8, 2)". Throws an InputError that names `option`.
  static Range parse(std::string_view option, std::string_view text);

  bool contains(double value) const { return low <= value && value <= high; }
  bool strictly_contains(double value) const { return low < value && value < high; }
  double clip(double value) const { return std::clamp(value, low, high); }

  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

}  // namespace hone::mujoco
