#pragma once

#include <string>
#include <vector>

#include "core/history/history.hpp"

namespace hone {

struct RunGroup {
  std::string label;
  std::vector<const History*> runs;
};

// Puts runs together that differ only by seed, by the setting `across`, or in how they were logged;
// or, where `by` names settings, that agree on those. Groups come in the order of their first runs,
// labelled by the settings in which they differ.
std::vector<RunGroup> group_runs(const std::vector<History>& runs,
                                 const std::vector<std::string>& by, const std::string& across);

// Throws InputError, with the nearest name, unless some run has this setting.
void require_setting(const std::vector<History>& runs, const std::string& name);

}  // namespace hone
