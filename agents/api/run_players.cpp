#include "agents/api/run_players.hpp"

#include <hone/agents/agents.hpp>
#include <hone/core/error.hpp>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"
#include "core/io/config.hpp"
#include "core/players/multi_factory.hpp"

namespace hone {
namespace {

RunCache<Policy>::Run load_run_policy(const std::string& path, const std::string& env_id,
                                      const RunPlayerOptions& options) {
  const RunFolder folder = RunFolder::existing(path);
  if (const std::string trained_on = read_run_config(folder.config()).env; trained_on != env_id) {
    throw InputError(
        concat("the opponent ", quote(path), " was trained on ", trained_on, ", not ", env_id));
  }
  const std::filesystem::path file = options.policy_in(folder);
  const std::string bytes = os::read_file(file, os::memory_bytes());
  const std::string_view whole = bytes;
  return {load_policy(file, options.compute), hash_bytes({&whole, 1})};
}

RunCache<Player>::Run load_run_player(const std::string& path, const GameSpec& spec,
                                      const std::string& env_id, const RunPlayerOptions& options) {
  auto [policy, hash] = load_run_policy(path, env_id, options);
  if (auto* searching = dynamic_cast<SearchingPolicy*>(policy.get())) {
    searching->set_simulations(
        static_cast<int>(options.simulations.value_or(searching->simulations())));
  }
  try {
    return {policy_player(spec, std::move(policy), false), hash};
  } catch (const InputError& error) {
    throw InputError(
        concat("the opponent ", quote(path), " was trained on another board: ", error.what()));
  }
}

}  // namespace

void allow_run_players(EnvFactory& env, std::string_view env_id, const RunPlayerOptions& options) {
  if (auto* game = dynamic_cast<GameFactory*>(&env)) {
    game->runs().set_loader([game, id = std::string(env_id), options](const std::string& path) {
      return load_run_player(path, game->start()->spec(), id, options);
    });
  } else if (auto* multi = dynamic_cast<MultiFactory*>(&env)) {
    multi->runs().set_loader([id = std::string(env_id), options](const std::string& path) {
      return load_run_policy(path, id, options);
    });
  }
}

}  // namespace hone
