#pragma once

#include <cstdint>
#include <hone/core/space.hpp>
#include <hone/core/step_info.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace hone {

class Scene;

/// What holding a key does when a person plays: it sets one element of the action.
struct Control {
  std::string key;    ///< "Left", "Right", "Up", "Down", "Space" or a capital letter
  std::string label;  ///< such as "main engine"
  int element = 0;
  float value = 0;
};

/// Where discrete observations lie in the environment's drawing, so that a viewer can lay a
/// policy's values over it.
struct ValueMap {
  /// A square of side 1 with its lower left corner at (x, y).
  struct Cell {
    int observation = 0;
    double x = 0;
    double y = 0;
  };
  std::vector<Cell> cells;
  /// The direction of each action, in radians anticlockwise from the right.
  std::vector<double> action_angles;
};

/// What an environment tells the rest of Hone about itself.
struct EnvSpec {
  Space observation;
  Space action;
  /// Episodes are truncated after this many steps, by the caller. 0 means no limit.
  int max_episode_steps = 0;
  /// The mean return at which the task counts as solved.
  std::optional<double> reward_threshold;
  /// Whether `Env::legal_actions` has something to say.
  bool masked = false;

  /// Whether separate instances may step on separate threads.
  bool thread_safe = true;
  /// Whether a seed and a list of actions always give the same episode.
  bool deterministic = true;
  /// Whether only one instance may exist at a time.
  bool single_instance = false;

  /// Steps per second of real time, for watching.
  double frames_per_second = 30;
  /// A name for each option of a choice and for each element of a box, in the action's order.
  std::vector<std::string> action_names;
  std::vector<Control> controls;
  /// The action while no key is held. Where this is empty, the game waits for a key.
  std::vector<float> idle_action;
  ValueMap value_map;

  /// Internal. Whether `step` truncates at the time limit by itself, so that the caller must not.
  bool truncates_itself = false;
  /// Sentences that `hone train` and `hone describe` pass on to the user.
  std::vector<std::string> notes{};
  /// Whether the task has `Env::goal_signal`, and its observations have the parts "achieved_goal"
  /// and "desired_goal". Hindsight replay needs that.
  bool has_goals = false;
  /// What the mouse does when a person plays, such as "move the mallet". Unless it is empty, the
  /// task has `Env::follow_pointer`.
  std::string pointer_control{};

  /// Internal. The time limit that the caller applies, or 0.
  int callers_time_limit() const { return truncates_itself ? 0 : max_episode_steps; }
};

/// A view of one action.
class Action {
 public:
  explicit Action(std::span<const float> values) : values_(values) {}

  /// The option picked in a discrete action, or in one element of an action with several.
  int index(int element = 0) const { return static_cast<int>(values_[element]); }
  /// One element of a box action.
  float operator[](int element) const { return values_[element]; }
  std::span<const float> values() const { return values_; }

 private:
  std::span<const float> values_;
};

struct StepResult {
  double reward = 0;
  /// The task ended, and nothing more can be earned.
  bool terminated = false;
  /// The episode was cut short, and learners count on what would have followed.
  bool truncated = false;

  /// With a time limit that has or has not run out. A task that ends on its last allowed step has
  /// ended, so the result is never both.
  StepResult limited(bool out_of_time) const {
    return {reward, terminated, !terminated && (truncated || out_of_time)};
  }
};

/// What an agent learns from, where that is not the step as it happened.
struct LearningSignal {
  double reward = 0;
  /// The agent takes this for the end of an episode, even if the episode goes on.
  bool terminated = false;
};

/// A task. It writes observations into the caller's memory, and leaves time limits and resets to
/// the caller.
class Env {
 public:
  virtual ~Env() = default;

  /// The same for all instances with the same options.
  virtual EnvSpec spec() const = 0;

  /// Starts an episode that depends on `seed` alone, never on earlier episodes.
  virtual void reset(std::uint64_t seed, std::span<float> obs) = 0;

  /// `action` is inside its space, and legal. Writes all of `obs`, on an episode's last step too.
  virtual StepResult step(Action action, std::span<float> obs) = 0;

  /// Writes 1 for each option that is legal now and 0 for the others. Called if `spec().masked`.
  virtual void legal_actions(std::span<std::uint8_t> /*mask*/) const {}

  /// Adds the current state to an empty scene. Drawing must not change the episode.
  virtual void draw(Scene& /*scene*/) const {}

  /// For a curriculum. Before each `reset` it gets the share of the run's budget that is spent, or
  /// 1 outside training. The next episode may depend on that as well as on its seed.
  virtual void set_progress(double /*fraction*/) {}

  /// Sets the task's own metrics, as they stand after the latest step, in an empty `info`. Logs and
  /// scores ask after an episode's last step, and trajectories after each. It must not change the
  /// episode.
  virtual void write_step_info(StepInfo& /*info*/) const {}

  /// What the agent learns from the latest step, which gave `reward`: a clipped or shaped reward,
  /// or an ending at a lost life. Logs and scores keep what `step` returned, and the agent sees the
  /// true endings in any case.
  virtual LearningSignal learning_signal(double reward) const { return {reward}; }

  /// For hindsight replay: what a step that ends at `achieved` would give, had the goal been
  /// `desired`. It depends on nothing else. Called if `spec().has_goals`.
  virtual LearningSignal goal_signal(std::span<const float> /*achieved*/,
                                     std::span<const float> /*desired*/) const {
    throw std::logic_error("an environment that has goals must override goal_signal");
  }

  /// When a person plays: writes the action for a mouse at (x, y), in the units of the drawing.
  /// Called if `spec().pointer_control` is set.
  virtual void follow_pointer(double /*x*/, double /*y*/, std::span<float> /*action*/) const {}
};

}  // namespace hone
