#include "viz/charts/scoreboard.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/draw/shapes.hpp"
#include "viz/charts/legend.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

constexpr double board_width = 760;
constexpr double board_margin = 18;
constexpr double track_left = 300;
constexpr double track_width = 330;
constexpr double line_pitch = 21;

Axis axis_for(std::span<const ScoreLine> lines) {
  Interval range{INFINITY, -INFINITY};
  const auto cover = [&](Interval more) {
    range = {std::min({range.low, more.low, more.high}),
             std::max({range.high, more.low, more.high})};
  };
  for (const ScoreLine& line : lines) {
    if (line.score) {
      cover(line.interval);
    }
    if (line.reference) {
      cover(*line.reference);
    }
  }
  return range.low > range.high ? linear_axis(0, 1, 2)
                                : padded_axis(range.low, range.high, 6, 0.12);
}

void add_score_line(Scene& scene, const ScoreLine& line, const std::string& label, const Axis& axis,
                    double y, const ChartStyle& style) {
  const auto at = [&](double value, double rise = 0) {
    return Point{track_left + track_width * axis.position(value), y + rise};
  };
  const double size = 0.9 * style.text_size;
  const double baseline = y - 0.35 * size;
  const Color color = style.series[line.passed ? 0 : 1];
  scene.add(Text{label, {board_margin + 10, baseline}, size, style.ink});
  if (line.reference) {
    const auto [low, high] = *line.reference;
    scene.add(Polygon{{at(low, -7), at(high, -7), at(high, 7), at(low, 7)}, style.ink.faded(0.16)});
    scene.add(Line{{at(high, -7), at(high, 7)}, style.ink, 1.5});
  }
  if (line.score) {
    scene.add(Line{{at(line.interval.low), at(line.interval.high)}, color.faded(0.55), 3});
    scene.add(Disc{at(*line.score), 4.2, color});
  }
  const std::string figure =
      line.score ? score_figure(*line.score) + (line.passed ? "" : " missed") : "failed";
  scene.add(Text{
      figure, {track_left + track_width + 12, baseline}, size, line.passed ? style.ink : color});
}

// Returns the y of its lower edge.
double add_group(Scene& scene, std::span<const ScoreLine> lines, double top,
                 const ChartStyle& style) {
  const Axis axis = axis_for(lines);
  const double bottom = top - line_pitch * static_cast<double>(lines.size() + 1);
  const double size = 0.95 * style.text_size;
  scene.add(Text{fit_text(lines[0].group, track_left - 2 * board_margin, size, true),
                 {board_margin, top - 15},
                 size,
                 style.ink,
                 Align::left,
                 true});
  for (const Tick& tick : axis.ticks) {
    const double x = track_left + track_width * axis.position(tick.value);
    scene.add(Line{{{x, top - line_pitch}, {x, bottom}}, style.grid, 1});
    scene.add(Text{
        tick.label, {x, top - 15}, 0.78 * style.text_size, style.ink.faded(0.7), Align::center});
  }
  std::vector<std::string> labels(lines.size());
  std::ranges::transform(lines, labels.begin(), &ScoreLine::label);
  labels = fit_labels(labels, track_left - 2 * board_margin, 0.9 * style.text_size);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    add_score_line(scene, lines[i], labels[i], axis,
                   top - line_pitch * (static_cast<double>(i) + 1.5), style);
  }
  return bottom;
}

}  // namespace

// It is drawn downwards from 0.
Scene draw_scoreboard(const std::string& title, std::span<const ScoreLine> lines,
                      const ChartStyle& style) {
  Scene scene;
  scene.background = style.background;
  const double room = board_width - 2 * board_margin;
  scene.add(Text{fit_text(title, room, 1.1 * style.text_size, true),
                 {board_margin, -28},
                 1.1 * style.text_size,
                 style.ink,
                 Align::left,
                 true});
  const bool compares =
      std::ranges::any_of(lines, [](const ScoreLine& line) { return line.reference.has_value(); });
  scene.add(Text{concat("Interquartile mean over seeds, with its 95% interval.",
                        compares ? " Grey: from the pass mark to the reference." : ""),
                 {board_margin, -47},
                 0.82 * style.text_size,
                 style.ink.faded(0.7)});
  double y = -50;
  while (!lines.empty()) {
    const auto end = std::ranges::find_if(
        lines, [&](const ScoreLine& line) { return line.group != lines[0].group; });
    y = add_group(scene, {lines.begin(), end}, y - 10, style);
    lines = {end, lines.end()};
  }
  scene.view = {0, y - board_margin, board_width, board_margin - y};
  return scene;
}

}  // namespace hone
