#pragma once

#include <hone/core/multi_agent_env.hpp>

namespace hone {

// What `air_hockey` makes its factory from.
std::unique_ptr<MultiAgentEnvMaker> air_hockey_maker();

}  // namespace hone
