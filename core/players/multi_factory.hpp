#pragma once

#include <map>
#include <optional>

#include "core/games/run_cache.hpp"
#include "core/games/self_play_options.hpp"
#include "core/players/autopilot.hpp"

namespace hone {

struct PlayerOptions {
  static constexpr std::string_view role_prefix = "env.role.";

  int max_episode_steps = 0;
  // By role: "learn", "frozen", or whatever `MultiFactory::controller` takes.
  std::map<std::string, std::string> roles;
  SelfPlayOptions self_play;
  std::string eval_opponents = "auto";

  void declare(Settings& settings);
  // Whether only a symmetric game reads the setting of that name.
  static bool needs_sides(std::string_view name);
};

// Who plays where a command shows or scores episodes.
struct Seating {
  // The one on show. Unless given, it is the first of a role that learns.
  std::string player;
  // Plays the roles that learn, where there is no policy. If it is empty, a role's script does, or
  // else random actions.
  std::string stand_in = "random";
  // Plays the other side of a symmetric game. Unless given, it is the first of `eval_opponents`.
  std::string opponent;
  // Whether a person plays the one on show. A role that has no other player then needs nobody.
  bool is_person = false;
  // Whether an episode lasts only from when that player joins until it leaves.
  bool is_one_life = false;
};

// An environment with several players. Its spec and `make` are of the player on show, and
// `make_batch` has a row for each player that learns.
class MultiFactory final : public EnvFactory {
 public:
  enum class Duty : std::uint8_t { learns, frozen, filled };

  explicit MultiFactory(std::unique_ptr<MultiAgentEnvMaker> maker) : maker_(std::move(maker)) {}

  const MultiAgentEnvMaker& maker() const { return *maker_; }
  // Like `spec`, it makes an instance on the first call. Throws InputError if the options do not
  // fit the environment.
  const Roster& roster() const;
  const PlayerOptions& options() const { return options_; }
  bool is_symmetric() const { return roster().spec.symmetric; }

  Duty duty_of(int role) const;
  std::vector<int> roles_that(Duty duty) const;
  // The role that learns, if there is just one and no role is frozen.
  std::optional<int> sole_learner() const;
  // Those whose players' returns make up a score: the roles that learn, or else the frozen ones, or
  // else all.
  std::vector<int> scored_roles() const;
  // The metrics that hold each role's return. None where there is one role.
  std::vector<std::string> role_returns() const;
  // Empty unless the game is symmetric.
  std::vector<std::string> eval_opponents() const;

  // Before the first call of `spec`.
  void seat(Seating seating) { seating_ = std::move(seating); }
  const Seating& seating() const { return seating_; }
  int shown_player() const;

  // `who` is "random", "scripted" or a run folder, which is read only once. Throws InputError if it
  // is none of them, or cannot play that role.
  Controller controller(const std::string& who, int role) const;
  // One that plays `policy`, or its part for that role.
  Controller controller(const Policy& policy, int role, bool samples) const;
  // Whether `who` is meant as one of the first two.
  static bool is_built_in(std::string_view who);
  RunCache<Policy>& runs() { return runs_; }
  const RunCache<Policy>& runs() const { return runs_; }

  // Throws InputError unless all who play in training and in evaluation can.
  void load_players() const;
  // The message for a frozen role in a run that starts from no policy.
  std::string lacks_frozen_policy(int role) const;

  // Frozen roles are still the learner's in it, and the pool of self-play has one random member.
  Lineup training_lineup() const;
  // With `policy`, or else the stand-in, in the roles that learn or are frozen.
  Lineup playing_lineup(const Policy* policy, bool samples) const;

  std::unique_ptr<Env> make() const override;
  std::unique_ptr<Env> make_for_drawing() const override;
  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override;

 private:
  const std::string& setting_of(int role) const;
  const Policy& run_policy(const std::string& folder) const;
  Controller stand_in_for(int role) const;
  void declare_options(Settings& settings) override;
  bool takes_time_limit() const override { return false; }
  EnvSpec spec_as_made() const override;

  std::unique_ptr<MultiAgentEnvMaker> maker_;
  PlayerOptions options_;
  Seating seating_;
  mutable std::optional<Roster> roster_;
  RunCache<Policy> runs_;
};

// Null unless the environment has several players who act at once.
inline const MultiFactory* as_multi(const EnvFactory& env) {
  return dynamic_cast<const MultiFactory*>(&env);
}

}  // namespace hone
