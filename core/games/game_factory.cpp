#include "core/games/game_factory.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {

void GameOptions::declare(Settings& settings) {
  self_play.declare(settings);
  settings
      .add("random_move_chance", random_move_chance,
           "Chance that a training opponent moves at random")
      .between(0, 1);
  settings
      .add("opening_moves", opening_moves, "Training games open with up to this many random moves")
      .between(0, 1000);
  settings.add("eval_opponents", eval_opponents,
               "Opponents in evaluation, with commas between; the first gives the score");
  settings
      .add("eval_opening_moves", eval_opening_moves,
           "Random moves that open an evaluation game, except against perfect")
      .between(0, 1000);
}

void GameFactory::declare_options(Settings& settings) {
  declare_rules(settings);
  options_.declare(settings);
}

bool GameFactory::is_built_in(std::string_view who) {
  const std::string name = lower_case(who);
  return name == "random" || name == "perfect" || name == "mcts" || name.starts_with("mcts:");
}

std::unique_ptr<Player> GameFactory::player(const std::string& who) const {
  if (!is_built_in(who)) {
    const Player* run = runs_.find(who);
    if (run == nullptr) {
      throw InputError("a player is random, mcts:N, perfect or a run folder, not " + quote(who));
    }
    return run->clone();
  }
  const std::string name = lower_case(who);
  const std::unique_ptr<Game> game = start();
  if (name == "random") {
    return random_player(game->spec());
  }
  if (name == "perfect") {
    if (!is_solved_quickly()) {
      throw InputError("this game is too large for the player 'perfect'; try mcts:N");
    }
    return perfect_player(game->spec(), solver());
  }
  const std::int64_t rollouts = name == "mcts" ? 1000 : parse_integer(name.substr(5)).value_or(0);
  if (rollouts < 1 || rollouts > most_simulations) {
    throw InputError(concat("mcts:N takes from 1 to ", with_commas(most_simulations),
                            " rollouts, not ", quote(who)));
  }
  return rollout_player(*game, static_cast<int>(rollouts));
}

std::vector<std::string> GameFactory::eval_opponents() const {
  return opponents_in(options_.eval_opponents);
}

void GameFactory::load_opponents() const {
  if (!options_.self_play.plays_itself()) {
    player(options_.self_play.opponent);
  }
  for (const std::string& who : eval_opponents()) {
    player(who);
  }
}

std::unique_ptr<Player> GameFactory::player(const Policy& policy, bool stochastic) const {
  return policy_player(start()->spec(), policy.clone(), stochastic);
}

// A random opening could be lost already, and the point of `perfect` is that no game need be.
int GameFactory::opening_against(std::string_view who) const {
  return lower_case(who) == "perfect" ? 0 : options_.eval_opening_moves;
}

Pairing GameFactory::training_pairing(std::shared_ptr<Opponents> opponents) const {
  return {start(), std::move(opponents), options_.opening_moves, options_.random_move_chance};
}

std::unique_ptr<Env> GameFactory::make() const {
  const auto first_opponent = [this] { return player(eval_opponents()[0]); };
  return std::make_unique<GameEnv>(Pairing{start(), std::make_shared<Opponents>(first_opponent)});
}

std::unique_ptr<VecEnv> GameFactory::make_batch(const VecEnvOptions& options) const {
  if (options_.self_play.plays_itself()) {
    throw InputError("this agent cannot play against itself: set env.opponent");
  }
  return PairingFactory(
             training_pairing(std::make_shared<Opponents>(player(options_.self_play.opponent))))
      .make_batch(options);
}

}  // namespace hone
