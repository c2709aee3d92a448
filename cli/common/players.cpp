#include "cli/common/players.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"

namespace hone {

void refuse_training_options(const EnvFactory& env, const std::vector<Assignment>& changes) {
  constexpr std::array for_training{"env.opponent", "env.pool_size", "env.pool_every",
                                    "env.random_move_chance", "env.opening_moves"};
  for (const Assignment& change : changes) {
    if (as_game(env) != nullptr && std::ranges::count(for_training, change.key) > 0) {
      throw InputError(change.key +
                       " is for training; here, use --opponent or env.eval_opening_moves");
    }
  }
}

void OpponentFlags::declare(Flags& flags, const std::string& otherwise) {
  flags.text("--opponent", "WHO", who,
             "In a game: random, mcts:N, perfect or a run folder; " + otherwise + " unless given");
  flags.count("--simulations", simulations, 0, most_simulations,
              "Search simulations for each move of an alphazero run; 0 is no search");
}

void OpponentFlags::check(const EnvFactory& env, std::string_view env_id, bool own_search) const {
  const GameFactory* game = as_game(env);
  if (game == nullptr && (!who.empty() || simulations)) {
    throw InputError(concat("--opponent and --simulations need a board game, not ", env_id));
  }
  if (simulations && !own_search && (who.empty() || !game->player(who)->simulations())) {
    throw InputError("--simulations needs an alphazero run; give plain search its own as mcts:N");
  }
}

}  // namespace hone
