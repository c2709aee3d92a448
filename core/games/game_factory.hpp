#pragma once

#include <hone/core/env_factory.hpp>
#include <string>

#include "core/games/game_env.hpp"
#include "core/games/run_cache.hpp"
#include "core/games/self_play_options.hpp"

namespace hone {

struct GameOptions {
  SelfPlayOptions self_play;
  double random_move_chance = 0;
  int opening_moves = 0;
  std::string eval_opponents = "mcts:100,random";
  int eval_opening_moves = 2;

  void declare(Settings& settings);
};

// A game as an environment. `make_batch` plays against the opponent for training, and `make`
// against the first one for evaluation.
class GameFactory : public EnvFactory {
 public:
  // The position before the first move.
  virtual std::unique_ptr<Game> start() const = 0;
  // Empty where the game has no solver.
  virtual SolverMaker solver() const { return {}; }

  // `who` is "random", "mcts:N", "perfect" or a run folder, which is read only once. Throws
  // InputError if it is none.
  std::unique_ptr<Player> player(const std::string& who) const;
  // One that plays a copy of `policy`.
  std::unique_ptr<Player> player(const Policy& policy, bool stochastic) const;
  // Whether `who` is meant as one of the first three.
  static bool is_built_in(std::string_view who);
  RunCache<Player>& runs() { return runs_; }
  const RunCache<Player>& runs() const { return runs_; }

  const GameOptions& options() const { return options_; }
  std::vector<std::string> eval_opponents() const;
  // For training and for evaluation. Throws InputError unless each of them can play.
  void load_opponents() const;
  // The random moves that open a game of evaluation against `who`.
  int opening_against(std::string_view who) const;
  Pairing training_pairing(std::shared_ptr<Opponents> opponents) const;

  std::unique_ptr<Env> make() const final;
  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const final;

 protected:
  explicit GameFactory(GameOptions options) : options_(std::move(options)) {}

 private:
  virtual void declare_rules(Settings& /*settings*/) {}
  // Whether the solver answers at once, even before the first move.
  virtual bool is_solved_quickly() const { return false; }

  void declare_options(Settings& settings) final;
  bool takes_time_limit() const final { return false; }

  GameOptions options_;
  RunCache<Player> runs_;
};

// Null unless the environment is a game.
inline const GameFactory* as_game(const EnvFactory& env) {
  return dynamic_cast<const GameFactory*>(&env);
}

}  // namespace hone
