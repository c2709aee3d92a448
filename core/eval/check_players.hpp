#pragma once

#include <hone/core/check.hpp>

#include "core/players/multi_factory.hpp"

namespace hone {

// `check_env` for an environment with several players: its rules for all players at once, and then
// those of `MultiAgentEnv` itself.
std::vector<CheckResult> check_players(const MultiFactory& env, std::uint64_t seed, int steps);

}  // namespace hone
