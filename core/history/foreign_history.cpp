#include "core/history/foreign_history.hpp"

#include <algorithm>
#include <functional>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/history/event_history.hpp"
#include "core/history/foreign_names.hpp"
#include "core/history/sb3_history.hpp"

namespace hone {
namespace {

constexpr const char* table_writer = "Stable-Baselines3";
constexpr const char* event_writer = "TensorBoard";

History foreign_history(const std::filesystem::path& path, const char* writer) {
  return {path,
          {{"agent", writer},
           {"log", without_seeds(path)},
           {"path", std::filesystem::proximate(path).string()}}};
}

bool is_monitor_file(const std::filesystem::path& file) {
  return file.string().ends_with("monitor.csv");
}

Paths files_in(const std::filesystem::path& folder,
               bool (*is_wanted)(const std::filesystem::path&)) {
  Paths files = children_of(folder);
  std::erase_if(files, std::not_fn(is_wanted));
  return files;
}

// The environments of one run have monitors whose names differ only by a number.
std::map<std::string, Paths> monitors_by_run(const std::filesystem::path& folder) {
  std::map<std::string, Paths> runs;
  for (const std::filesystem::path& file : files_in(folder, is_monitor_file)) {
    const std::string name = file.filename().string();
    const std::size_t end =
        name.substr(0, name.rfind("monitor.csv")).find_last_not_of("._-0123456789");
    runs[name.substr(0, end + 1)].push_back(file);
  }
  return runs;
}

// The tables are enough for a chart of the return, so damaged events are no reason to refuse one.
void add_missing_tags(const std::filesystem::path& folder, History& history) {
  try {
    for (History& events : read_events(folder)) {
      history.metrics.merge(events.metrics);
    }
  } catch (const InputError& error) {
    warn(error.what());
  }
}

}  // namespace

Paths children_of(const std::filesystem::path& folder) {
  std::error_code ignored;
  Paths children(std::filesystem::directory_iterator(folder, ignored), {});
  std::ranges::sort(children);
  return children;
}

std::vector<History> read_tables(const std::filesystem::path& folder) {
  const std::map<std::string, Paths> monitors = monitors_by_run(folder);
  std::vector<History> runs;
  for (const auto& [name, files] : monitors) {
    runs.push_back(foreign_history(monitors.size() == 1 ? folder : files[0], table_writer));
    add_monitors(files, runs.back());
  }
  // Beside the monitors of several runs, nothing says whose the progress is.
  if (std::error_code ignored; std::filesystem::is_regular_file(folder / "progress.csv", ignored)) {
    if (runs.size() != 1) {
      runs.push_back(
          foreign_history(runs.empty() ? folder : folder / "progress.csv", table_writer));
    }
    add_progress(folder / "progress.csv", runs.back());
  }
  if (runs.size() == 1) {
    add_missing_tags(folder, runs[0]);
  }
  return runs;
}

std::vector<History> read_events(const std::filesystem::path& folder) {
  const Paths files = files_in(folder, is_event_file);
  if (files.empty()) {
    return {};
  }
  History history = foreign_history(folder, event_writer);
  add_events(files, history);
  return {history};
}

History read_foreign_file(const std::filesystem::path& file) {
  History history = foreign_history(file, is_event_file(file) ? event_writer : table_writer);
  if (is_event_file(file)) {
    add_events({file}, history);
  } else if (lower_case(file.extension().string()) != ".csv") {
    throw InputError(quote(file.string()) + " is not a metrics.jsonl, a .csv log or an event file");
  } else if (is_monitor(file)) {
    add_monitors({file}, history);
  } else {
    add_progress(file, history);
  }
  return history;
}

bool holds_foreign_logs(const std::filesystem::path& folder) {
  return std::ranges::any_of(children_of(folder), [](const std::filesystem::path& file) {
    return is_monitor_file(file) || is_event_file(file) || file.filename() == "progress.csv";
  });
}

}  // namespace hone
