#include "viz/charts/panels.hpp"

#include <algorithm>
#include <cmath>

#include "viz/charts/legend.hpp"

namespace hone {
namespace {

// Columns and rows.
Point grid_for(std::size_t charts) {
  const auto count = static_cast<double>(charts);
  const double columns = charts <= 3 ? count : std::ceil(std::sqrt(count));
  return {columns, std::ceil(count / columns)};
}

}  // namespace

Point usual_size(std::span<const Chart> charts, const ChartStyle& style) {
  const Point usual = charts.size() == 1 ? Point{720, 450} : Point{480, 360};
  double extra = 0;
  for (const Chart& chart : charts) {
    const Legend legend(chart, style, usual.x - 9 * style.text_size, INFINITY);
    extra = std::max(extra, legend.height() - 3 * legend.row_height());
  }
  const Point grid = grid_for(charts.size());
  return {grid.x * usual.x, grid.y * std::ceil(usual.y + extra)};
}

Scene draw_panels(std::span<const Chart> charts, const ChartStyle& style, double width,
                  double height) {
  if (charts.size() == 1) {
    return draw_chart(charts[0], style, width, height);
  }
  const Point grid = grid_for(charts.size());
  Scene scene;
  scene.view = {0, 0, width, height};
  scene.background = style.background;
  Rect area{0, height - height / grid.y, width / grid.x, height / grid.y};
  for (const Chart& chart : charts) {
    scene.add(
        Inset{area, std::make_shared<Scene>(draw_chart(chart, style, area.width, area.height))});
    area.x += area.width;
    if (area.x + area.width / 2 > width) {
      area = {0, area.y - area.height, area.width, area.height};
    }
  }
  return scene;
}

}  // namespace hone
