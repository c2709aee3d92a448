#pragma once

// The scalars in TensorBoard's event files, whoever wrote them.

#include "core/history/history.hpp"

namespace hone {

bool is_event_file(const std::filesystem::path& path);
// Several files are the parts of one run, in order. Where they overlap, the later one counts.
void add_events(const std::vector<std::filesystem::path>& files, History& history);

}  // namespace hone
