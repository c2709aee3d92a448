#pragma once

#include <hone/core/game.hpp>
#include <hone/core/policy.hpp>
#include <memory>
#include <stop_token>
#include <vector>

#include "core/games/solver.hpp"

namespace hone {

// What a player decides on.
struct Turn {
  const Game& game;
  Rng& rng;
  // What the player carries from move to move. The caller empties it when a game starts.
  std::vector<float>& memory;
  // Where given, it gets what the player thinks: a preference for each move, and a value from -1
  // to 1 for the player.
  Insight* insight = nullptr;
  // Cuts a search short, whose move then means little.
  std::stop_token stop;
};

// Something that picks moves. One thread uses it at a time; `clone` gives another thread its own.
class Player {
 public:
  virtual ~Player() = default;

  // The game is undecided.
  virtual int choose(const Turn& turn) = 0;
  virtual std::unique_ptr<Player> clone() const = 0;
  // Where it says so, the next method is `choose` in several games at once, with no insight.
  virtual bool gains_from_batches() const { return false; }
  virtual std::vector<int> choose_each(std::span<const Turn> turns);
  // Set where it plays a `SearchingPolicy`.
  virtual std::optional<int> simulations() const { return std::nullopt; }
};

// A policy that looks ahead from `Situation::game`.
class SearchingPolicy : public Policy {
 public:
  // For each move. With 0 the network decides alone.
  virtual int simulations() const = 0;
  virtual void set_simulations(int simulations) = 0;

  // Cuts searches short.
  std::stop_token stop;
};

// A tree of that many takes a few hundred megabytes.
inline constexpr int most_simulations = 1'000'000;

std::unique_ptr<Player> random_player(const GameSpec& spec);
// Picks at random among the moves that keep the best outcome.
std::unique_ptr<Player> perfect_player(const GameSpec& spec, SolverMaker make_solver);
// Tree search with this many random rollouts for each move, and no knowledge of the game.
std::unique_ptr<Player> rollout_player(const Game& start, int rollouts);
// Throws InputError if the policy was made for other spaces.
std::unique_ptr<Player> policy_player(const GameSpec& spec, std::unique_ptr<Policy> policy,
                                      bool stochastic);

}  // namespace hone
