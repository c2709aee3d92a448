#include "cli/common/players.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"

namespace hone {

void refuse_training_options(const EnvFactory& env, const std::vector<Assignment>& changes) {
  for (const Assignment& change : changes) {
    const bool picks_opponent = SelfPlayOptions::has_setting(change.key);
    const bool adds_random_moves =
        change.key == "env.random_move_chance" || change.key == "env.opening_moves";
    if (as_game(env) != nullptr && (picks_opponent || adds_random_moves)) {
      throw InputError(change.key +
                       " is for training; here, use --opponent or env.eval_opening_moves");
    }
    if (as_multi(env) != nullptr && picks_opponent) {
      throw InputError(change.key + " is for training; here, use --opponent");
    }
  }
}

bool is_built_in_player(std::string_view who) {
  return GameFactory::is_built_in(who) || MultiFactory::is_built_in(who);
}

std::string player_caption(const EnvFactory& env, const std::string& who,
                           const std::string& opponent) {
  const MultiFactory* multi = as_multi(env);
  if (multi == nullptr) {
    return who;
  }
  return multi->is_symmetric()
             ? concat(who, " against ", opponent)
             : concat(multi->roster().places[multi->shown_player()].name, ": ", who);
}

void seat_players(EnvFactory& env, Seating seating) {
  if (auto* multi = dynamic_cast<MultiFactory*>(&env)) {
    multi->seat(std::move(seating));
  }
}

void OpponentFlags::declare(Flags& flags, const std::string& otherwise) {
  flags.text("--opponent", "WHO", who,
             "In a game: random, scripted, mcts:N, perfect or a run folder; " + otherwise +
                 " unless given");
  flags.count("--simulations", simulations, 0, most_simulations,
              "Search simulations for each move of an alphazero run; 0 is no search");
  flags.text("--player", "NAME", player,
             "Of several simultaneous players, the one on show, such as wolf_1");
}

void OpponentFlags::check(const EnvFactory& env, std::string_view env_id, bool own_search) const {
  const GameFactory* game = as_game(env);
  const MultiFactory* multi = as_multi(env);
  if (multi == nullptr && !player.empty()) {
    throw InputError(concat("--player needs several simultaneous players, not ", env_id));
  }
  if (game == nullptr && ((!who.empty() && multi == nullptr) || simulations)) {
    throw InputError(concat(multi != nullptr
                                ? "--simulations needs a board game, not "
                                : "--opponent and --simulations need a board game, not ",
                            env_id));
  }
  if (multi != nullptr && !who.empty() && !multi->is_symmetric() && !multi->seating().is_person) {
    throw InputError(concat(env_id, " has no two equal sides for --opponent; say who plays a role ",
                            "with --set env.role.NAME=WHO"));
  }
  if (simulations && !own_search && (who.empty() || !game->player(who)->simulations())) {
    throw InputError("--simulations needs an alphazero run; give plain search its own as mcts:N");
  }
}

}  // namespace hone
