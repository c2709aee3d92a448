#pragma once

// Reads the logs of a run back, for charts.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/run/run_folder.hpp"

namespace hone {

struct Reading {
  double step = 0;
  double seconds = 0;
  double value = 0;
};

struct History {
  std::filesystem::path path;
  // As text, with "agent" among them, and "env" where it is known. In place of settings, another
  // toolkit's logs have their "path", and as "log" that path without the number of a seed.
  std::map<std::string, std::string> settings;
  std::map<std::string, std::vector<Reading>> metrics;
  // The score of the final policy, once the run has one: its return, or its `run.score_metric`.
  std::optional<double> final_score;
};

// Takes a run folder, which may still be growing; a folder of Stable-Baselines3's logs or of
// TensorBoard's events; one file of any of those; or a folder with such folders below it.
// Throws InputError if there is none, or a log is malformed. A half-written
// last line is skipped.
std::vector<History> read_histories(const std::filesystem::path& path);

// From result.json, which a run has once it has finished.
struct RunOutcome {
  std::optional<double> score;
  double train_seconds = 0;
};
RunOutcome read_outcome(const RunFolder& folder);

}  // namespace hone
