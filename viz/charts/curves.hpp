#pragma once

// From the logs of runs to a chart.

#include <string>
#include <vector>

#include "core/history.hpp"
#include "viz/charts/chart.hpp"

namespace hone {

struct CurveOptions {
  // Empty for the return: in training on a curve, and of the final policy against a setting.
  std::string metric;
  // "steps", "seconds" or the name of a setting.
  std::string x = "steps";
  std::vector<std::string> group_by;
  // In place of the groups' own, in order.
  std::vector<std::string> labels;
  // Each run is first averaged over this many neighbouring log points.
  int smooth = 1;
  // A longer curve is thinned to about this many points; 0 keeps all.
  int most_points = 0;
};

// A series per group of runs: their mean with its 95% bootstrap interval, over the range that all
// of them cover. Throws InputError if a run lacks the metric or the setting.
Chart chart_runs(const std::vector<History>& runs, const CurveOptions& options);

}  // namespace hone
