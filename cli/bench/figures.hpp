#pragma once

#include "cli/bench/results.hpp"

namespace hone {

// Writes an overview, a chart for each environment and metric, and the charts' numbers as
// curves.json. Returns the names of the pictures.
std::vector<std::string> write_figures(const Suite& suite, const std::vector<RowResult>& results,
                                       const std::filesystem::path& folder);

}  // namespace hone
