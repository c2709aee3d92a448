#pragma once

// From the logs of runs to a chart.

#include <span>
#include <string>
#include <vector>

#include "core/history/history.hpp"
#include "viz/charts/chart.hpp"

namespace hone {

struct CurveOptions {
  // Empty for the return: in training on a curve, and of the final policy against a setting.
  std::string metric;
  // "steps", "seconds" or the name of a setting.
  std::string x = "steps";
  std::vector<std::string> group_by;
  // Each run is first averaged over this many neighbouring log points.
  int smooth = 1;
  // A longer curve is thinned to about this many points; 0 keeps all.
  int most_points = 0;
  // Whether to warn of runs on different environments.
  bool expects_one_env = true;
};

// A series per group of runs: their mean with its 95% bootstrap interval, over the range that all
// of them cover. Throws InputError if a run lacks the metric or the setting.
Chart chart_runs(const std::vector<History>& runs, const CurveOptions& options);
// The same with the lines of each of `metrics`, which replace `options.metric`.
Chart chart_metrics(const std::vector<History>& runs, CurveOptions options,
                    const std::vector<std::string>& metrics);

// Gives lines of the same label the same look in all charts, and `labels` in order in place of
// their own. Throws InputError if there are labels, but not one for each.
void name_lines(std::span<Chart> charts, const std::vector<std::string>& labels);

}  // namespace hone
