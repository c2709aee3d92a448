#include "viz/charts/chart.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"
#include "viz/charts/legend.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

// Lays a chart out from the top down: title, legend, then the plot in what is left.
class ChartPainter {
 public:
  ChartPainter(const Chart& chart, const ChartStyle& style, double width, double height)
      : chart_(chart), style_(style), em_(style.text_size), top_(height - 0.6 * em_) {
    scene_.view = {0, 0, width, height};
    scene_.background = style.background;
  }

  Scene paint() {
    measure_data();
    plot_.y = em_ * (chart_.x_label.empty() ? 2.0 : 3.6);
    y_axis_ =
        padded_axis(y_.low, y_.high, static_cast<int>(0.85 * (top_ - plot_.y) / (2.4 * em_)), 0.05);
    double widest = 2.6 * em_;
    for (const Tick& tick : y_axis_.ticks) {
      widest = std::max(widest, text_width(tick.label, tick_size()));
    }
    plot_.x = widest + em_ * (chart_.y_label.empty() ? 1.2 : 2.9);
    plot_.width = std::max(scene_.view.width - plot_.x - 1.7 * em_, em_);
    add_title();
    add_legend();
    plot_.height = std::max(top_ - 0.5 * em_ - plot_.y, em_);
    x_axis_ = chart_.marks.empty()
                  ? linear_axis(std::min(x_.low, 0.0), chart_.x_end.value_or(x_.high),
                                static_cast<int>(plot_.width / (4.6 * em_)))
                  : marked_axis(chart_.marks, chart_.logarithmic_x);
    add_axes();
    if (!chart_.marks.empty()) {
      choose_shift();
    }
    std::vector<std::size_t> named;
    for (std::size_t i = 0; i < chart_.series.size(); ++i) {
      if (legend_->pen_of(i).is_faint) {
        add_means(i);
      } else {
        named.push_back(i);
      }
    }
    for (const std::size_t i : named) {
      add_spread(i);
    }
    for (const std::size_t i : named) {
      add_comparisons(i);
      add_means(i);
    }
    return std::move(scene_);
  }

 private:
  double tick_size() const { return 0.9 * em_; }
  Color color_of(std::size_t series) const { return legend_->pen_of(series).color; }

  Point place(double x, double y) const {
    return {plot_.x + plot_.width * x_axis_.position(x),
            plot_.y + plot_.height * y_axis_.position(y)};
  }

  Point place(std::size_t series, double x, double y) const {
    const double rank =
        static_cast<double>(series) - static_cast<double>(chart_.series.size() - 1) / 2;
    return place(x, y) + Point{shift_ * rank, 0};
  }

  void measure_data() {
    x_ = y_ = {INFINITY, -INFINITY};
    for (const Series& series : chart_.series) {
      for (const Estimate& point : series.points) {
        x_ = {std::min(x_.low, point.x), std::max(x_.high, point.x)};
        y_ = {std::min(y_.low, point.low), std::max(y_.high, point.high)};
      }
      for (const Point& point : series.recorded) {
        x_.high = std::max(x_.high, point.x);
        y_ = {std::min(y_.low, point.y), std::max(y_.high, point.y)};
      }
      for (const std::optional<double>& level : {series.reference, series.final_score}) {
        y_ = {std::min(y_.low, level.value_or(y_.low)), std::max(y_.high, level.value_or(y_.high))};
      }
    }
    if (x_.low > x_.high) {
      x_ = y_ = {0, 1};
    }
  }

  void add_title() {
    if (!chart_.title.empty()) {
      top_ -= 1.5 * em_;
      scene_.add(Text{fit_text(chart_.title, plot_.width, 1.1 * em_, true),
                      {plot_.x, top_ + 0.35 * em_},
                      1.1 * em_,
                      style_.ink,
                      Align::left,
                      true});
    }
  }

  // Above the plot, where it hides no data.
  void add_legend() {
    const double least_plot = std::min(20 * em_, 0.5 * (top_ - plot_.y));
    legend_.emplace(chart_, style_, plot_.width, top_ - plot_.y - least_plot);
    for (const auto& [label, key, pen, x, row] : legend_->entries()) {
      const Point at{plot_.x + x, top_ - legend_->row_height() * (row + 1) + 0.3 * em_};
      scene_.add(
          Text{label, at + Point{legend_->swatch_width(), 0}, legend_->text_size(), style_.ink});
      const std::vector swatch{at + em_ * Point{0.1, 0.32}, at + em_ * Point{1.5, 0.32}};
      if (key == Legend::Key::line) {
        add_stroke(scene_, swatch, pen, pen.pattern == 0 ? 1.57 * em_ : em_);
      } else if (key == Legend::Key::recorded) {
        add_recorded(swatch, pen.color);
      } else if (key == Legend::Key::reference) {
        add_reference(swatch, pen.color);
      } else {
        add_final_score(swatch[1], pen.color);
      }
    }
    top_ -= legend_->height();
  }

  // Error bars at the same mark stand a little apart, within a third of the way to the next mark.
  void choose_shift() {
    double room = 2 * x_axis_.position(chart_.marks.front().value);
    for (std::size_t i = 1; i < chart_.marks.size(); ++i) {
      room = std::min(room, x_axis_.position(chart_.marks[i].value) -
                                x_axis_.position(chart_.marks[i - 1].value));
    }
    const double whole = std::min(plot_.width * room / 3, 2 * em_);
    shift_ =
        std::min(0.45 * em_,
                 whole / static_cast<double>(std::max<std::size_t>(chart_.series.size(), 2) - 1));
  }

  void add_recorded(const std::vector<Point>& path, Color color) {
    add_dashed(scene_, {path, color, 0.08 * em_}, 0.5 * em_, 0.35 * em_);
  }
  void add_reference(const std::vector<Point>& path, Color color) {
    add_dashed(scene_, {path, color, 0.14 * em_}, 0.01 * em_, 0.33 * em_);
  }
  void add_final_score(Point at, Color color) { scene_.add(Disc{at, 0.33 * em_, color}); }

  void add_comparisons(std::size_t index) {
    const Series& series = chart_.series[index];
    std::vector<Point> path(series.recorded.size());
    std::ranges::transform(series.recorded, path.begin(),
                           [this](Point point) { return place(point.x, point.y); });
    add_recorded(path, color_of(index));
    if (series.reference) {
      add_reference({place(x_axis_.low, *series.reference), place(x_axis_.high, *series.reference)},
                    color_of(index));
    }
    if (series.final_score) {
      add_final_score(place(series.points.back().x, *series.final_score), color_of(index));
    }
  }

  void add_axes() {
    const Point origin{plot_.x, plot_.y};
    for (const auto& [value, label] : y_axis_.ticks) {
      const Point at{plot_.x, place(x_axis_.low, value).y};
      scene_.add(Line{{at, at + Point{plot_.width, 0}}, style_.grid, 0.06 * em_});
      scene_.add(Text{label, at - em_ * Point{0.5, 0.32}, tick_size(), style_.ink, Align::right});
    }
    double free_from = -INFINITY;
    for (const auto& [value, label] : x_axis_.ticks) {
      const Point at = place(value, y_axis_.low);
      const double half = text_width(label, tick_size()) / 2;
      scene_.add(Line{{at, at - Point{0, 0.3 * em_}}, style_.ink, 0.07 * em_});
      if (at.x - half > free_from) {
        scene_.add(Text{label, at - Point{0, 1.35 * em_}, tick_size(), style_.ink, Align::center});
        free_from = at.x + half + em_ / 2;
      }
    }
    scene_.add(Line{{origin, origin + Point{plot_.width, 0}}, style_.ink, 0.07 * em_});
    scene_.add(Text{fit_text(chart_.x_label, plot_.width, em_),
                    {plot_.x + plot_.width / 2, 0.75 * em_},
                    em_,
                    style_.ink,
                    Align::center});
    scene_.add(Text{fit_text(chart_.y_label, plot_.height + 4 * em_, em_),
                    {1.5 * em_, plot_.y + plot_.height / 2},
                    em_,
                    style_.ink,
                    Align::center,
                    false,
                    std::numbers::pi / 2});
  }

  void add_spread(std::size_t series) {
    std::vector<Point> lower;
    std::vector<Point> upper;
    bool any_spread = false;
    for (const Estimate& point : chart_.series[series].points) {
      lower.push_back(place(series, point.x, point.low));
      upper.push_back(place(series, point.x, point.high));
      any_spread = any_spread || point.high > point.low;
      if (!chart_.marks.empty()) {
        scene_.add(Line{{lower.back(), upper.back()}, color_of(series).faded(0.6), 0.14 * em_});
      }
    }
    if (chart_.marks.empty() && any_spread) {
      lower.insert(lower.end(), upper.rbegin(), upper.rend());
      scene_.add(Polygon{std::move(lower), color_of(series).faded(0.2)});
    }
  }

  void add_means(std::size_t series) {
    const std::vector<Estimate>& points = chart_.series[series].points;
    std::vector<Point> path;
    for (const Estimate& point : points) {
      path.push_back(place(series, point.x, point.mean));
      if (!chart_.marks.empty() || points.size() == 1) {
        scene_.add(Disc{path.back(), (legend_->pen_of(series).is_faint ? 0.15 : 0.28) * em_,
                        color_of(series)});
      }
    }
    add_stroke(scene_, std::move(path), legend_->pen_of(series), em_);
  }

  const Chart& chart_;
  const ChartStyle& style_;
  double em_;
  double top_;        // of what is still free
  double shift_ = 0;  // between neighbouring series at a mark
  std::optional<Legend> legend_;
  Scene scene_;
  Rect plot_;
  Interval x_;
  Interval y_;
  Axis x_axis_;
  Axis y_axis_;
};

}  // namespace

// The colours of Okabe and Ito (2008) without their yellow, which is faint on white, and then three
// of Paul Tol's muted set. Both were made for colour-blind readers.
ChartStyle ChartStyle::paper() {
  ChartStyle style{Color::hex(0xffffff), Color::hex(0x262b33), Color::hex(0xe3e6ea)};
  for (const std::uint32_t rgb : {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9,
                                  0x000000, 0x882255, 0x999933, 0x332288}) {
    style.series.push_back(Color::hex(rgb));
  }
  return style;
}

ChartStyle ChartStyle::dark(Color line) {
  return {palette::panel, palette::mist, palette::near_hills, {line}, 12.5};
}

Scene draw_chart(const Chart& chart, const ChartStyle& style, double width, double height) {
  return ChartPainter(chart, style, width, height).paint();
}

}  // namespace hone
