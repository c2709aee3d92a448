#pragma once

#include <hone/core/settings.hpp>

namespace hone {

// What to write in place of a refused assignment that Stable-Baselines3 or its Zoo would take.
// Empty if it is not known to be theirs.
std::string sb3_advice(const Assignment& refused, const Settings& settings);

}  // namespace hone
