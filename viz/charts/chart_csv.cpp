#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/csv.hpp"
#include "viz/charts/chart.hpp"

namespace hone {

std::string to_csv(const Chart& chart) {
  std::string csv = "label,x,mean,low,high,runs\n";
  for (const Series& series : chart.series) {
    for (const Estimate& point : series.points) {
      const auto mark = std::ranges::find(chart.marks, point.x, &Tick::value);
      csv += concat(csv_field(series.label), ",",
                    mark == chart.marks.end() ? shortest(point.x) : csv_field(mark->label), ",",
                    shortest(point.mean), ",", shortest(point.low), ",", shortest(point.high), ",",
                    point.runs, "\n");
    }
  }
  return csv;
}

}  // namespace hone
