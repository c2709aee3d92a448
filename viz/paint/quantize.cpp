#include "viz/paint/quantize.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace hone {
namespace {

using ColorCount = std::pair<std::uint32_t, int>;

double channel_of(std::uint32_t color, unsigned channel) {
  return (color >> (8 * channel)) % 256;
}

struct ColorGroup {
  explicit ColorGroup(std::span<ColorCount> colors) : members(colors) {
    for (unsigned channel = 0; channel < 3; ++channel) {
      double weight = 0;
      double sum = 0;
      double squares = 0;
      for (const auto& [color, count] : members) {
        const double value = channel_of(color, channel);
        weight += count;
        sum += count * value;
        squares += count * value * value;
      }
      mean.at(channel) = sum / weight;
      if (const double spread = squares - sum * sum / weight; spread > error) {
        error = spread;
        worst_channel = channel;
      }
    }
  }

  std::span<ColorCount> members;
  std::array<double, 3> mean{};
  double error = 0;
  unsigned worst_channel = 0;
};

}  // namespace

ReducedColors reduce_colors(const std::unordered_map<std::uint32_t, int>& counts, int most) {
  if (counts.empty()) {
    return {};
  }
  std::vector<ColorCount> colors(counts.begin(), counts.end());
  std::vector groups{ColorGroup(colors)};
  while (std::ssize(groups) < most) {
    ColorGroup& worst = *std::ranges::max_element(groups, {}, &ColorGroup::error);
    if (worst.error < 0.25) {  // two distinct colours have at least 0.5
      break;
    }
    const auto upper = std::ranges::partition(worst.members, [&](const ColorCount& member) {
      return channel_of(member.first, worst.worst_channel) < worst.mean.at(worst.worst_channel);
    });
    worst = ColorGroup({worst.members.begin(), upper.begin()});
    groups.emplace_back(upper);
  }
  ReducedColors reduced;
  for (const ColorGroup& group : groups) {
    for (const ColorCount& member : group.members) {
      reduced.index_of[member.first] = static_cast<std::uint8_t>(reduced.palette.size());
    }
    const auto [blue, green, red] = group.mean;
    reduced.palette.push_back(std::lround(red) * 65'536 + std::lround(green) * 256 +
                              std::lround(blue));
  }
  return reduced;
}

}  // namespace hone
