#pragma once

#include "core/base/statistics.hpp"
#include "viz/charts/chart.hpp"

namespace hone {

struct ScoreLine {
  // Neighbouring lines of one group share a scale.
  std::string group;
  std::string label;
  // Unset where there is none.
  std::optional<double> score;
  Interval interval;
  // From the worst score that passes to the published one, even if that is lower.
  std::optional<Interval> reference;
  bool passed = true;
};

// A dot with its interval for each line. It is 720 wide, and as tall as it needs.
Scene draw_scoreboard(const std::string& title, std::span<const ScoreLine> lines,
                      const ChartStyle& style);

}  // namespace hone
