#pragma once

// How a chart's lines are told apart, however many there are.

#include "viz/charts/chart.hpp"

namespace hone {

struct Pen {
  Color color;
  // 0 is solid. Lines past the last colour get 1 for dashes, and then 2 for dots.
  int pattern = 0;
  // It is one of the grey lines that the legend only counts.
  bool is_faint = false;
};

void add_stroke(Scene& scene, std::vector<Point> path, const Pen& pen, double em);

class Legend {
 public:
  enum class Key : std::uint8_t { line, recorded, reference, final_score };
  struct Entry {
    std::string label;
    Key key = Key::line;
    Pen pen{};
    // From the legend's upper left corner.
    double x = 0;
    int row = 0;
  };

  // Where not all lines can be named within that size, only those that reach highest are.
  Legend(const Chart& chart, const ChartStyle& style, double width, double most_height);

  const Pen& pen_of(std::size_t series) const { return pens_[series]; }
  const std::vector<Entry>& entries() const { return entries_; }
  double text_size() const { return 0.9 * em_; }
  double swatch_width() const { return 2 * em_; }
  double row_height() const { return 1.45 * em_; }
  double height() const { return entries_.empty() ? 0 : row_height() * (entries_.back().row + 1); }

 private:
  // `named` is in the order of the legend.
  void lay_out(const Chart& chart, const ChartStyle& style, const std::vector<std::size_t>& named);

  double em_;
  double width_;
  std::vector<std::string> labels_;
  std::vector<Pen> pens_;
  std::vector<Entry> entries_;
};

// Labels that fit in `width`. What all have in common goes first, so that they stay different.
std::vector<std::string> fit_labels(std::vector<std::string> labels, double width, double size);

}  // namespace hone
