#include <iostream>
#include <set>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "core/json.hpp"
#include "core/os.hpp"
#include "viz/charts/curves.hpp"
#include "viz/paint/output_file.hpp"
#include "viz/paint/painter.hpp"

namespace hone {
namespace {

class PlotCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.texts("RUN", "", runs_, "Run folders, Stable-Baselines3 log folders, or folders of them");
    flags.text("-o,--output", "FILE", output_, "A .svg, .png, .pdf or .csv file", true);
    flags.text("--metric", "TAG", curves_.metric,
               "A tag of metrics.jsonl; the return unless given");
    flags.text("--x", "AXIS", curves_.x,
               "steps, seconds, or a setting to draw final scores against");
    flags.texts("--group-by", "SETTING", curves_.group_by, "One line for each value of this");
    flags.texts("--label", "TEXT", curves_.labels, "The name of each line in turn");
    flags.count("--smooth", smooth_, 1, 1'000'000, "Average each run over N log points");
    flags.text("--size", "WxH", size_, "720x450 unless given; a PNG then has twice the pixels");
    flags.text("--title", "TEXT", title_, "In place of the environment's name");
    flags.text("--x-label", "TEXT", x_label_, "Under the x axis");
    flags.text("--y-label", "TEXT", y_label_, "Beside the y axis");
    flags.toggle("--json", json_, "Print the result as one JSON object");
  }

  int run() override {
    const std::optional<Size> size = parse_size(size_);
    const std::string type = check_output(output_, {".svg", ".png", ".pdf", ".csv"});
    curves_.smooth = static_cast<int>(smooth_.value_or(1));
    curves_.most_points = type == ".csv" ? 0 : 1000;
    Chart chart = chart_runs(read_runs(), curves_);
    chart.title = title_.empty() ? chart.title : title_;
    chart.x_label = x_label_.empty() ? chart.x_label : x_label_;
    chart.y_label = y_label_.empty() ? chart.y_label : y_label_;
    os::replace_file(output_, type == ".csv" ? to_csv(chart) : paint(chart, type, size));

    Json result{{"file", output_}};
    for (const Series& series : chart.series) {
      result["labels"].push_back(series.label);
    }
    std::cout << (json_ ? json_text(result) : "Wrote " + output_) << '\n';
    return 0;
  }

 private:
  // A run that is named twice counts once, or it would narrow its group's band.
  std::vector<History> read_runs() const {
    std::vector<History> histories;
    std::set<std::filesystem::path> seen;
    for (const std::string& path : runs_) {
      for (History& history : read_histories(path)) {
        if (seen.insert(std::filesystem::canonical(history.path)).second) {
          histories.push_back(std::move(history));
        }
      }
    }
    return histories;
  }

  static std::string paint(const Chart& chart, const std::string& type, std::optional<Size> asked) {
    const Size size = asked.value_or(Size{720, 450});
    ChartStyle style = ChartStyle::paper();
    // Text keeps its size in a small chart, to stay legible, and grows with a large one.
    style.text_size *= std::max(1.0, std::min(size.width / 720.0, size.height / 450.0));
    const Scene scene = draw_chart(chart, style, size.width, size.height);
    if (type == ".png") {
      return to_png(scene, asked.value_or(Size{2 * size.width, 2 * size.height}));
    }
    return type == ".svg" ? to_svg(scene, size) : to_pdf(scene, size);
  }

  std::vector<std::string> runs_;
  std::string output_;
  CurveOptions curves_;
  std::optional<std::int64_t> smooth_;
  std::string size_;
  std::string title_;
  std::string x_label_;
  std::string y_label_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> plot_command() {
  return std::make_unique<PlotCommand>();
}

}  // namespace hone
