#pragma once

// Finds the runs among the log files of other toolkits.

#include "core/history/history.hpp"

namespace hone {

using Paths = std::vector<std::filesystem::path>;

// In order of their names.
Paths children_of(const std::filesystem::path& folder);

// The runs that the tables directly in `folder` hold, with what its event files add to them.
std::vector<History> read_tables(const std::filesystem::path& folder);
// The run in the event files directly in `folder`, if there are any.
std::vector<History> read_events(const std::filesystem::path& folder);
History read_foreign_file(const std::filesystem::path& file);
bool holds_foreign_logs(const std::filesystem::path& folder);

}  // namespace hone
