#pragma once

#include <string>
#include <vector>

namespace hone {

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;

  // 0 at `low` and 1 at `high`.
  double position(double value) const;
};

// From `low` to `high`, with at most about `most` ticks at multiples of 1, 2 or 5 times a power of
// ten.
Axis linear_axis(double low, double high, int most);
// The same, widened by `margin` of its length at each end.
Axis padded_axis(double low, double high, int most, double margin);
// With a tick at each of `marks`, which are in order, and room beside the outer ones.
Axis marked_axis(std::vector<Tick> marks, bool logarithmic);

// A number in a few characters, such as "250k", "-12.5" or "3e-05".
std::string compact(double number);

}  // namespace hone
