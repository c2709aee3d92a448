#pragma once

#include <hone/core/env_factory.hpp>

#include "core/env/local_vec_env.hpp"
#include "core/games/moves.hpp"
#include "core/games/opponents.hpp"

namespace hone {

// How a game becomes a task for one player.
struct Pairing {
  std::shared_ptr<const Game> start;
  std::shared_ptr<Opponents> opponents;
  // A game opens with from 0 to this many random moves.
  int opening_moves = 0;
  // The chance that an opponent moves at random.
  double random_move_chance = 0;
};

// A game against an opponent, from a seat that the seed picks. A step is the agent's move and the
// reply to it. The only reward is the last: 1 for a win and -1 for a loss.
class GameEnv final : public StatefulEnv {
 public:
  explicit GameEnv(Pairing pairing);

  EnvSpec spec() const override;
  void reset(std::uint64_t seed, std::span<float> obs) override;
  // Throws InputError on an illegal move.
  StepResult step(Action action, std::span<float> obs) override;
  void legal_actions(std::span<std::uint8_t> mask) const override;
  void draw(Scene& scene) const override;

  // The opponent's moves and recurrent state, since opponents change as the agent learns.
  std::vector<float> extra_state() const override;
  void restore_extra_state(std::span<const float> state) override;

  const Game& game() const { return *game_; }

 private:
  void play(int move);
  void let_opponent_move();
  int pick_reply();

  Pairing pairing_;
  GameSpec spec_;
  mutable MoveLister lister_;
  std::unique_ptr<Game> game_;
  std::uint64_t seed_ = 0;
  int seat_ = 0;
  std::vector<int> moves_;
  std::vector<float> replies_;
  std::vector<float> opponent_state_;
  // The extra state for the next episode, and the replies that this one has been told to make.
  std::vector<float> restored_;
  std::vector<float> script_;
};

class PairingFactory final : public EnvFactory {
 public:
  explicit PairingFactory(Pairing pairing) : pairing_(std::move(pairing)) {}
  std::unique_ptr<Env> make() const override { return std::make_unique<GameEnv>(pairing_); }

 private:
  Pairing pairing_;
};

}  // namespace hone
