#include "core/history/history.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <ranges>

#include "core/base/text.hpp"
#include "core/eval/task_metrics.hpp"
#include "core/history/foreign_history.hpp"
#include "core/io/config.hpp"
#include "core/io/json.hpp"
#include "core/io/log_file.hpp"

namespace hone {
namespace {

void add_log_point(History& history, const LogLine& line) {
  SortedJson point;
  try {
    point = parse_json(line.text);
  } catch (const InputError& error) {
    line.refuse(error.what());
  }
  const auto number = [&](const std::string& key) {
    if (!point.is_object() || !point.contains(key) || !point[key].is_number()) {
      line.refuse("expected an object with a number for " + quote(key));
    }
    return point[key].get<double>();
  };
  const double step = number("step");
  const double seconds = number("time/time_elapsed");
  for (const auto& [tag, value] : point.items()) {
    if (tag != "step" && !value.is_null()) {
      std::vector<Reading>& points = history.metrics[tag];
      if (!points.empty() && step <= points.back().step) {
        line.refuse("its step is not after the one before");
      }
      points.push_back({step, seconds, number(tag)});
    }
  }
}

History read_run_history(const RunFolder& folder) {
  const Config config = read_run_config(folder.config());
  History history{folder.path(), {{"agent", config.agent}, {"env", config.env}}};
  for (const Assignment& assignment : config.assignments) {
    history.settings[assignment.key] = assignment.text;
  }
  read_log(
      folder.metrics(), [&](const LogLine& line) { add_log_point(history, line); },
      [](std::string_view line) { return line.ends_with('}'); });
  history.final_score = read_outcome(folder).score;
  return history;
}

constexpr int deepest_search = 3;

bool holds_run(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(RunFolder(folder).metrics(), ignored);
}

std::vector<History> read_run_or_tables(const std::filesystem::path& folder) {
  return holds_run(folder) ? std::vector{read_run_history(RunFolder(folder))} : read_tables(folder);
}

History read_one_file(const std::filesystem::path& file) {
  const RunFolder folder(file.has_parent_path() ? file.parent_path() : ".");
  return file.filename() == folder.metrics().filename() ? read_run_history(folder)
                                                        : read_foreign_file(file);
}

template <class Read>
void find_histories(const std::filesystem::path& path, int depth, Read read,
                    std::vector<History>& found) {
  std::vector<History> own = read(path);
  if (own.empty() && depth > 0) {
    for (const std::filesystem::path& child : children_of(path)) {
      find_histories(child, depth - 1, read, found);
    }
  }
  std::ranges::move(own, std::back_inserter(found));
}

void warn_of_skipped_logs(const std::filesystem::path& path, int depth,
                          const std::vector<History>& found) {
  const auto is_from_here = [&](const History& history) {
    return history.path == path || (std::filesystem::is_regular_file(history.path) &&
                                    history.path.parent_path() / "" == path / "");
  };
  if (holds_run(path)) {
    return;
  }
  if (holds_foreign_logs(path) && std::ranges::none_of(found, is_from_here)) {
    warn(concat("the logs in ", quote(path.string()),
                " are left out, since they may repeat others; name that folder to plot them"));
  }
  for (const std::filesystem::path& child : depth > 0 ? children_of(path) : Paths()) {
    warn_of_skipped_logs(child, depth - 1, found);
  }
}

}  // namespace

RunOutcome read_outcome(const RunFolder& folder) {
  RunOutcome outcome;
  if (std::error_code ignored; std::filesystem::is_regular_file(folder.result(), ignored)) {
    const std::string metric =
        TaskMetrics::from(read_run_config(folder.config()).assignments).score_metric;
    for (const Assignment& entry : read_config(folder.result()).assignments) {
      if (entry.key == (metric.empty() ? "eval.mean" : "eval.metrics." + metric)) {
        outcome.score = parse_number(entry.text);
      } else if (entry.key == "train_seconds") {
        outcome.train_seconds = parse_number(entry.text).value_or(0);
      }
    }
  }
  return outcome;
}

std::vector<History> read_histories(const std::filesystem::path& path) {
  std::vector<History> found;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) {
    found.push_back(read_one_file(path));
  }
  // Events beside other logs often repeat them, and a run must not count twice.
  for (const auto read : {read_run_or_tables, read_events}) {
    if (found.empty()) {
      find_histories(path, deepest_search, read, found);
    }
  }
  if (found.empty()) {
    throw InputError(
        concat(quote(path.string()),
               std::filesystem::exists(path, ignored)
                   ? " holds no metrics.jsonl, monitor.csv, progress.csv or TensorBoard events"
                   : " does not exist"));
  }
  warn_of_skipped_logs(path, deepest_search, found);
  const auto is_empty = [](const History& history) { return history.metrics.empty(); };
  for (const History& history : found | std::views::filter(is_empty)) {
    const std::string message =
        quote(history.path.string()) + " is an empty run: it has logged nothing yet";
    if (std::ranges::all_of(found, is_empty)) {
      throw InputError(message);
    }
    warn(message);
  }
  std::erase_if(found, is_empty);
  return found;
}

}  // namespace hone
