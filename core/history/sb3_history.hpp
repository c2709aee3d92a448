#pragma once

// The logs of Stable-Baselines3.

#include "core/history/history.hpp"

namespace hone {

// Each file is that of one environment of the same run.
void add_monitors(const std::vector<std::filesystem::path>& files, History& history);
// It leaves the metrics that `history` has already as they are.
void add_progress(const std::filesystem::path& file, History& history);
// For a table of any name, by its first line.
bool is_monitor(const std::filesystem::path& file);

}  // namespace hone
