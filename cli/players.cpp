#include "cli/players.hpp"

#include <hone/agents/agents.hpp>
#include <hone/core/error.hpp>

#include "core/config.hpp"
#include "core/games/game_factory.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

std::unique_ptr<Player> load_run_player(const std::string& path, const GameSpec& spec,
                                        const std::string& env_id, RunPlayerOptions options) {
  const RunFolder folder = RunFolder::existing(path);
  if (const std::string trained_on = read_run_config(folder.config()).env; trained_on != env_id) {
    throw InputError(
        concat("the opponent ", quote(path), " was trained on ", trained_on, ", not ", env_id));
  }
  if (options.compute.backend == Backend::fused) {  // its network may be of another kind
    options.compute.backend = Backend::automatic;
  }
  std::unique_ptr<Policy> policy = load_policy(options.policy.choose(folder).path, options.compute);
  if (auto* searching = dynamic_cast<SearchingPolicy*>(policy.get())) {
    searching->set_simulations(
        static_cast<int>(options.simulations.value_or(searching->simulations())));
  }
  try {
    return policy_player(spec, std::move(policy), false);
  } catch (const InputError& error) {
    throw InputError(
        concat("the opponent ", quote(path), " was trained on another board: ", error.what()));
  }
}

}  // namespace

void allow_run_players(EnvFactory& env, std::string_view env_id, const RunPlayerOptions& options) {
  if (auto* game = dynamic_cast<GameFactory*>(&env)) {
    game->set_run_loader([game, id = std::string(env_id), options](const std::string& path) {
      return load_run_player(path, game->start()->spec(), id, options);
    });
  }
}

void OpponentFlags::declare(Flags& flags, const std::string& otherwise) {
  flags.text("--opponent", "WHO", who,
             "In a game: random, mcts:N, perfect or a run folder; " + otherwise + " unless given");
  flags.count("--simulations", simulations, 0, most_simulations,
              "For each move of an alphazero run; 0 is its network alone");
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
