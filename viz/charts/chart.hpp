#pragma once

#include <hone/core/scene.hpp>
#include <optional>
#include <string>
#include <vector>

#include "viz/charts/axis.hpp"

namespace hone {

// A mean over `runs` runs, with its interval.
struct Estimate {
  double x = 0;
  double mean = 0;
  double low = 0;
  double high = 0;
  int runs = 1;
};

struct Series {
  std::string label;
  std::vector<Estimate> points;  // in order of x
  // To compare with: an earlier curve, which is dashed, and a level, which is dotted.
  std::vector<Point> recorded;
  std::optional<double> reference;
  // A dot where the curve ends.
  std::optional<double> final_score;
  // The number of its colour and pattern, where that is not its place in the chart.
  std::optional<std::size_t> look;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  // Where there are some, x takes only these values, and points get markers and error bars in place
  // of a band.
  std::vector<Tick> marks;
  bool logarithmic_x = false;
  // The end of the x axis, where it should not follow the data.
  std::optional<double> x_end;
};

struct ChartStyle {
  Color background;
  Color ink;
  Color grid;
  std::vector<Color> series;
  double text_size = 14;

  static ChartStyle paper();
  static ChartStyle dark(Color line);
};

// A scene of the given size, in pixels.
Scene draw_chart(const Chart& chart, const ChartStyle& style, double width, double height);

// The chart's numbers, a row per point.
std::string to_csv(const Chart& chart);

}  // namespace hone
