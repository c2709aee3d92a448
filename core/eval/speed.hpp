#pragma once

#include "core/games/game_factory.hpp"

namespace hone {

// Per second, of one instance under random actions.
struct Speed {
  double steps = 0;
  double resets = 0;
  double steps_with_resets = 0;
};

// Steps for about `seconds`, or less where the resets in between take several times as long.
Speed measure_speed(const EnvFactory& factory, double seconds);
// Steps per second of all environments of a batch, resets included.
double measure_speed(const EnvFactory& factory, const VecEnvOptions& batch, double seconds);
// Rollouts per second of mcts:1000 from the first position, over about `seconds`.
double measure_search_speed(const GameFactory& game, double seconds);

}  // namespace hone
