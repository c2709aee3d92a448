#pragma once

// Whom a board game is played against.

#include "agents/api/run_players.hpp"
#include "cli/common/options.hpp"
#include "core/games/player.hpp"

namespace hone {

// Throws InputError if one of `changes` is to a game's option that only training reads.
void refuse_training_options(const EnvFactory& env, const std::vector<Assignment>& changes);

// The flags that choose an opponent.
struct OpponentFlags {
  std::string who;
  std::optional<std::int64_t> simulations;

  void declare(Flags& flags, const std::string& otherwise);
  // Throws InputError where one of them was given and would have no effect. `own_search` is whether
  // the other player searches.
  void check(const EnvFactory& env, std::string_view env_id, bool own_search) const;
};

}  // namespace hone
