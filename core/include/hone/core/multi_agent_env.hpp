#pragma once

#include <cstdint>
#include <hone/core/env_factory.hpp>
#include <hone/core/error.hpp>
#include <hone/core/random.hpp>
#include <hone/core/vec_env.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

/// Players that have the same spaces and share one policy.
struct RoleSpec {
  /// Letters, digits, - and _.
  std::string name;
  /// The most that can be present at once.
  int players = 1;
  Space observation;
  Space action;
  /// Whether its players have a `PlayerState::mask`.
  bool masked = false;
  /// Whether `MultiAgentEnv::scripted_action` can play it.
  bool has_script = false;
  /// One for each player. Unless given, those of the role "wolf" are "wolf_0", "wolf_1" and so on.
  std::vector<std::string> player_names{};

  /// These four are as in `EnvSpec`.
  std::vector<std::string> action_names{};
  std::vector<Control> controls{};
  std::vector<float> idle_action{};
  std::string pointer_control{};
};

/// What an environment with several players tells the rest of Hone about itself.
struct MultiAgentEnvSpec {
  /// Players are numbered from 0, role after role.
  std::vector<RoleSpec> roles;
  /// Whether it is a game between two equal sides: the first and the second half of its only role.
  /// It is then trained by self-play, and the side with the higher return wins.
  bool symmetric = false;
  /// What `MultiAgentEnv::write_state` gives a central critic. Unless it is set, that critic reads
  /// the observations of all players.
  Space state{};

  /// These are as in `EnvSpec`. The time limit truncates every player.
  int max_episode_steps = 0;
  std::optional<double> reward_threshold{};
  bool thread_safe = true;
  bool deterministic = true;
  bool single_instance = false;
  double frames_per_second = 30;
  std::vector<std::string> notes{};
};

/// One player, as the environment reads and writes it during `reset` and `step`.
struct PlayerState {
  /// Write all of it for each player that is present, also on the step on which it joins or leaves.
  std::span<float> obs;
  /// In a masked role: write 1 for each option that is legal now and 0 for the others.
  std::span<std::uint8_t> mask;
  /// It is true before `reset`: clear it for a player that joins later. In `step`, set it to let an
  /// absent player join. That player acts from the next step on, in an episode of its own.
  bool present = true;
  /// It is blank before each step. A player that is terminated or truncated leaves, and can join
  /// again from the next step on.
  StepResult result{};
  /// What the agent learns from in place of `result.reward`, such as a shaped reward. Logs and
  /// scores keep the true one.
  std::optional<double> learning_reward{};

  /// Inside its space, and legal. Throws InputError for a player that was absent before this step.
  Action action() const {
    if (chosen.empty()) {
      throw InputError("the environment asked for the action of " + std::string(name) +
                       ", which has none, since it was not present before this step");
    }
    return Action(chosen);
  }

  /// Such as "wolf_0".
  std::string_view name{};
  /// Internal.
  std::span<const float> chosen{};
};

/// A task in which several players act at the same time. An episode is over once no player is
/// present. Time limits and resets are left to the caller.
class MultiAgentEnv {
 public:
  virtual ~MultiAgentEnv() = default;

  /// The same for all instances with the same options.
  virtual MultiAgentEnvSpec spec() const = 0;

  /// Starts an episode that depends on `seed` alone, with at least one player present.
  virtual void reset(std::uint64_t seed, std::span<PlayerState> players) = 0;
  /// Applies the action of each player that is present.
  virtual void step(std::span<PlayerState> players) = 0;

  /// The hand-coded player of a role that `has_script`. It writes all of `action`, from the present
  /// state and `rng` alone, and must not change the episode.
  virtual void scripted_action(int /*player*/, Rng& /*rng*/, std::span<float> /*action*/) const {}
  /// Writes all of `state`. Called after `reset` and `step`, if the spec has a `state` and the run
  /// has a central critic.
  virtual void write_state(std::span<float> /*state*/) const {}

  /// These four are as in `Env`.
  virtual void draw(Scene& /*scene*/) const {}
  virtual void set_progress(double /*fraction*/) {}
  virtual void write_step_info(StepInfo& /*info*/) const {}
  virtual void follow_pointer(int /*player*/, double /*x*/, double /*y*/,
                              std::span<float> /*action*/) const {}

  /// For a simulator in another process. In a batch that is not `thread_safe`, every instance gets
  /// this with its actions before any gets `step` with the same ones, so that they can all work at
  /// once. `step` also comes without it.
  virtual void begin_step(std::span<const PlayerState> /*players*/) {}
};

/// Makes instances of one `MultiAgentEnv`, all with the same options.
class MultiAgentEnvMaker {
 public:
  virtual ~MultiAgentEnvMaker() = default;

  /// Adds the environment's options, which users set under "env.".
  virtual void declare_options(Settings& /*settings*/) {}
  /// An instance, which must not outlive the maker.
  virtual std::unique_ptr<MultiAgentEnv> make() const = 0;
  /// An instance that will be drawn. Override it where being ready to draw has a cost.
  virtual std::unique_ptr<MultiAgentEnv> make_for_drawing() const { return make(); }
  /// The instances of a batch. Override it where they share something, such as up to
  /// `options.threads` processes.
  virtual std::vector<std::unique_ptr<MultiAgentEnv>> make_batch(
      const VecEnvOptions& options) const {
    std::vector<std::unique_ptr<MultiAgentEnv>> instances(options.size);
    for (std::unique_ptr<MultiAgentEnv>& instance : instances) {
      instance = make();
    }
    return instances;
  }
};

/// The maker of a class that has no options.
template <class T>
class MultiAgentEnvMakerOf final : public MultiAgentEnvMaker {
 public:
  std::unique_ptr<MultiAgentEnv> make() const override { return std::make_unique<T>(); }
};

/// The maker of a class that is constructed from `Options`: a struct of defaults with a method
/// `void declare(Settings&)`.
template <class T, class Options>
class MultiAgentEnvMakerWith final : public MultiAgentEnvMaker {
 public:
  explicit MultiAgentEnvMakerWith(Options options = {}) : options_(std::move(options)) {}

  void declare_options(Settings& settings) override { options_.declare(settings); }
  std::unique_ptr<MultiAgentEnv> make() const override { return std::make_unique<T>(options_); }

 private:
  Options options_;
};

/// The environment for `train`, `Session`, `evaluate` and `check_env`. Its settings under "env."
/// say who plays each role.
std::unique_ptr<EnvFactory> make_multi_agent_env_factory(std::unique_ptr<MultiAgentEnvMaker> maker);

}  // namespace hone
