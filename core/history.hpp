#pragma once

// Reads the logs of a run back, for charts.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hone {

struct LogPoint {
  double step = 0;
  double seconds = 0;
  double value = 0;
};

struct History {
  std::filesystem::path path;
  // As text, with "agent" and "env" among them.
  std::map<std::string, std::string> settings;
  std::map<std::string, std::vector<LogPoint>> metrics;
  // The score of the final policy, once the run has one.
  std::optional<double> final_score;
};

// Takes a run folder, which may still be growing; a Stable-Baselines3 log folder; or a folder with
// such folders below it. Throws InputError if there is none, or a log is malformed. A half-written
// last line is skipped.
std::vector<History> read_histories(const std::filesystem::path& path);

// One line of a log, which knows where it is for error messages.
struct LogLine {
  std::string_view text;
  const std::filesystem::path& file;
  int number = 0;

  [[noreturn]] void refuse(const std::string& cause) const;
};

// Calls `read` for each line that is not blank. A last line with no line break may be half written,
// so it is skipped unless `is_whole` vouches for it.
void read_log(const std::filesystem::path& file, const std::function<void(const LogLine&)>& read,
              const std::function<bool(std::string_view)>& is_whole);

// The monitor.csv files in a folder, in order of their names.
std::vector<std::filesystem::path> monitor_files(const std::filesystem::path& folder);
History read_sb3_history(const std::filesystem::path& folder);

}  // namespace hone
