#pragma once

#include "core/games/game_factory.hpp"

namespace hone {

// Steps per second of one instance under random actions, resets included, over about `seconds`.
double measure_speed(const EnvFactory& factory, double seconds);
// The same for a batch, in steps of all its environments.
double measure_speed(const EnvFactory& factory, const VecEnvOptions& batch, double seconds);
// Rollouts per second of mcts:1000 from the first position, over about `seconds`.
double measure_search_speed(const GameFactory& game, double seconds);

}  // namespace hone
