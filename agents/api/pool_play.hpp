#pragma once

#include <hone/core/agent.hpp>

namespace hone {

// Lets an agent that learns from an environment learn a game by self-play. Where the environment is
// a game with env.opponent=self, its opponents are a pool of its own earlier policies. Any other
// environment passes through.
std::unique_ptr<AgentFactory> with_pool_play(std::unique_ptr<AgentFactory> learner);

}  // namespace hone
