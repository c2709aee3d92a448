#pragma once

// The logs of Stable-Baselines3.

#include "core/history.hpp"

namespace hone {

// The monitor.csv files in a folder, in order of their names.
std::vector<std::filesystem::path> monitor_files(const std::filesystem::path& folder);
History read_sb3_history(const std::filesystem::path& folder);

}  // namespace hone
