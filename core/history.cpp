#include "core/history.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <ranges>

#include "core/config.hpp"
#include "core/log_file.hpp"
#include "core/sb3_history.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

void add_log_point(History& history, const LogLine& line) {
  nlohmann::json point;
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

void find_histories(const std::filesystem::path& path, int depth, std::vector<History>& found) {
  std::error_code ignored;
  if (const RunFolder folder(path); std::filesystem::is_regular_file(folder.metrics(), ignored)) {
    found.push_back(read_run_history(folder));
  } else if (!monitor_files(path).empty() ||
             std::filesystem::is_regular_file(path / "progress.csv", ignored)) {
    found.push_back(read_sb3_history(path));
  } else if (depth > 0) {
    std::vector<std::filesystem::path> children(std::filesystem::directory_iterator(path, ignored),
                                                {});
    std::ranges::sort(children);
    for (const std::filesystem::path& child : children) {
      find_histories(child, depth - 1, found);
    }
  }
}

}  // namespace

RunOutcome read_outcome(const RunFolder& folder) {
  RunOutcome outcome;
  if (std::error_code ignored; std::filesystem::is_regular_file(folder.result(), ignored)) {
    for (const Assignment& entry : read_config(folder.result()).assignments) {
      if (entry.key == "eval.mean") {
        outcome.score = parse_number(entry.text);
      } else if (entry.key == "train_seconds") {
        outcome.train_seconds = parse_number(entry.text).value_or(0);
      }
    }
  }
  return outcome;
}

std::vector<History> read_histories(const std::filesystem::path& path) {
  constexpr int deepest_search = 3;
  std::vector<History> found;
  find_histories(path, deepest_search, found);
  if (found.empty()) {
    std::error_code ignored;
    throw InputError(concat(quote(path.string()), std::filesystem::exists(path, ignored)
                                                      ? " holds no metrics.jsonl and no monitor.csv"
                                                      : " does not exist"));
  }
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
