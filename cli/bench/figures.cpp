#include "cli/bench/figures.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"
#include "core/io/json.hpp"
#include "viz/charts/curves.hpp"
#include "viz/charts/panels.hpp"
#include "viz/charts/scoreboard.hpp"
#include "viz/paint/painter.hpp"

namespace hone {
namespace {

void write_png(const Scene& scene, const std::filesystem::path& path) {
  constexpr double tallest = 16'000;
  const double scale = std::min(2.0, tallest / scene.view.height);
  os::replace_file(path, to_png(scene, {static_cast<int>(scale * scene.view.width),
                                        static_cast<int>(scale * scene.view.height)}));
}

std::string curve_key(const SuiteRow& row) {
  return concat(row.env, " ", row.label);
}

// The mean curve of the row's finished runs. A chart with no series if they have none.
Chart chart_of(const RowResult& result) {
  try {
    std::vector<History> runs;
    for (const BenchJob* job : result.jobs) {
      if (job->score) {
        runs.push_back(read_histories(job->folder.path()).at(0));
      }
    }
    return runs.empty() ? Chart()
                        : chart_runs(runs, {.metric = result.row->metric, .most_points = 300});
  } catch (const InputError& error) {
    warn(concat("no curve for ", curve_key(*result.row), ": ", error.what()));
    return {};
  }
}

// Few points and few digits, so that it is small enough to ship.
std::string curve_line(const SuiteRow& row, const std::vector<Estimate>& points) {
  const std::size_t count = std::min<std::size_t>(points.size(), 40);
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < count; ++i) {
    const Estimate& point = points[i * (points.size() - 1) / std::max<std::size_t>(count - 1, 1)];
    pairs.push_back(concat("[", fixed(point.x, 0), ",", score_figure(point.mean), "]"));
  }
  return concat("  ", json_text(curve_key(row)), ": [", join(pairs, ","), "]");
}

Scene overview_of(const Suite& suite, const std::vector<RowResult>& results) {
  std::vector<ScoreLine> lines;
  lines.reserve(results.size());
  for (const RowResult& result : results) {
    const std::optional<Reference>& reference = result.row->reference;
    const std::string& metric = result.row->score_metric;
    lines.push_back({result.row->env + (metric.empty() ? "" : ": " + metric), result.row->label,
                     result.score, result.interval,
                     reference ? std::optional(Interval{reference->pass_mark(), reference->mean})
                               : std::nullopt,
                     result.passed()});
  }
  return draw_scoreboard("Final scores: " + suite.name, lines, ChartStyle::paper());
}

}  // namespace

std::vector<std::string> write_figures(const Suite& suite, const std::vector<RowResult>& results,
                                       const std::filesystem::path& folder) {
  const SortedJson recorded = parse_json(suite.recorded.empty() ? "{}" : suite.recorded);
  std::vector<std::string> names{"overview.png"};
  std::map<std::string, Chart> charts;
  std::vector<std::string> curves;
  for (const RowResult& result : results) {
    const SuiteRow& row = *result.row;
    Chart own = chart_of(result);
    if (own.series.empty()) {
      continue;
    }
    Series series = std::exchange(own.series, {})[0];
    series.label = row.label;
    curves.push_back(curve_line(row, series.points));
    for (const SortedJson& point : recorded.value(curve_key(row), SortedJson::array())) {
      series.recorded.push_back({point.at(0), point.at(1)});
    }
    if (row.reference && row.metric == row.score_tag()) {
      // A game's scores are payoffs from -1 to 1, and its curve is points from 0 to 1.
      const bool game = as_game(*open_env(row.env_name).factory) != nullptr;
      const auto charted = [game](double score) { return game ? (1 + score) / 2 : score; };
      series.reference = charted(row.reference->mean);
      if (result.score) {
        series.final_score = charted(*result.score);
      }
    }
    const std::string name = concat(
        file_name_for(row.env), row.metric.empty() ? "" : "-" + file_name_for(row.metric), ".png");
    const auto [chart, is_new] = charts.emplace(name, own);
    if (chart->second.y_label != own.y_label) {
      chart->second.y_label = "Points per game against each row's own opponent";
    }
    chart->second.series.push_back(std::move(series));
    if (is_new) {
      names.push_back(name);
    }
  }
  for (const auto& [name, chart] : charts) {
    const Point size = usual_size({&chart, 1}, ChartStyle::paper());
    write_png(draw_chart(chart, ChartStyle::paper(), size.x, size.y), folder / name);
  }
  write_png(overview_of(suite, results), folder / names[0]);
  os::replace_file(folder / "curves.json", concat("{\n", join(curves, ",\n"), "\n}\n"));
  return names;
}

}  // namespace hone
