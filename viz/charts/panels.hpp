#pragma once

// Several charts in one picture.

#include <span>

#include "viz/charts/chart.hpp"

namespace hone {

// The size in pixels that gives each chart its usual room, and a long legend more.
Point usual_size(std::span<const Chart> charts, const ChartStyle& style);

// In a grid, row by row. A single chart fills the picture.
Scene draw_panels(std::span<const Chart> charts, const ChartStyle& style, double width,
                  double height);

}  // namespace hone
