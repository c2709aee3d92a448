#include "core/history.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/config.hpp"
#include "core/run_folder.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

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
      std::vector<LogPoint>& points = history.metrics[tag];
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
  if (std::filesystem::exists(folder.result())) {
    for (const Assignment& entry : read_config(folder.result()).assignments) {
      history.final_score =
          entry.key == "eval.mean" ? parse_number(entry.text) : history.final_score;
    }
  }
  return history;
}

void find_histories(const std::filesystem::path& path, int depth, std::vector<History>& found) {
  std::error_code ignored;
  if (const RunFolder folder(path); std::filesystem::exists(folder.metrics(), ignored)) {
    found.push_back(read_run_history(folder));
  } else if (!monitor_files(path).empty() ||
             std::filesystem::exists(path / "progress.csv", ignored)) {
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

void LogLine::refuse(const std::string& cause) const {
  throw InputError(concat(file.string(), ", line ", number, ": ", cause));
}

void read_log(const std::filesystem::path& file, const std::function<void(const LogLine&)>& read,
              const std::function<bool(std::string_view)>& is_whole) {
  constexpr std::uint64_t largest_log = 2'000'000'000;
  const std::string text = read_text_file(file, largest_log);
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (!line.empty() && (i + 1 < lines.size() || is_whole(line))) {
      read({line, file, static_cast<int>(i + 1)});
    }
  }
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
  for (const History& history : found) {
    if (history.metrics.empty()) {
      throw InputError(quote(history.path.string()) +
                       " is an empty run: it has logged nothing yet");
    }
  }
  return found;
}

}  // namespace hone
