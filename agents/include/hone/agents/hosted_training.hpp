#pragma once

#include <functional>
#include <hone/agents/train.hpp>
#include <hone/core/multi_agent_env.hpp>

namespace hone {

/// Training inside a simulator that owns the main loop and exists only once, as a game engine does.
/// The simulator asks what to do, does it, and answers:
///
///     while (const auto request = training.next()) {
///       ...  // restart, or apply the action and advance
///       training.answer(obs, result);
///     }
///
/// The agent runs on a thread of its own, but only while `next` waits. The last episodes score the
/// final policy.
class HostedTraining {
 public:
  struct Request {
    /// Start an episode from `seed`, in place of a step.
    bool is_reset = false;
    std::uint64_t seed = 0;
    /// Valid until the next request.
    Action action{{}};
  };

  /// Set `spec.deterministic` to false unless a seed and actions repeat an episode.
  HostedTraining(std::string agent, EnvSpec spec, TrainOptions options = {});
  /// For several characters in one world. Each request is then for all of them: work on `players`
  /// as `MultiAgentEnv::reset` or `step` would, and call `answer()`. No role may have a script,
  /// since the simulator can move such characters by itself.
  HostedTraining(std::string agent, MultiAgentEnvSpec spec, TrainOptions options = {});
  /// Ending early loses what was learned since the last checkpoint; `stop` does not.
  ~HostedTraining();

  /// Lets the agent work until it needs the simulator. Empty once training is over. Throws what
  /// `train` throws.
  std::optional<Request> next();
  /// What came of the request. `mask` is needed where the spec says so.
  void answer(std::span<const float> obs, StepResult result = {},
              std::span<const std::uint8_t> mask = {});
  /// With several characters: those of the request, valid until it is answered.
  std::span<PlayerState> players();
  /// With several characters, where the spec has a `state`: write it before each answer.
  std::span<float> state();
  /// With several characters: says that `players` has what came of the request.
  void answer();
  /// What `Env::set_progress` would get, for a request to reset.
  double progress() const;
  /// The task's own metrics for the step that is being answered, as in `Env::write_step_info`. Each
  /// request starts with none.
  StepInfo& step_info();
  /// As `Env::learning_signal`, for the step that is being answered.
  void set_learning_signal(const LearningSignal& signal);
  /// For a spec that `has_goals`: what stands in for `Env::goal_signal`. Set it before the first
  /// `next`. The agent's thread calls it, while `next` waits.
  using GoalSignal = std::function<LearningSignal(std::span<const float> achieved,
                                                  std::span<const float> desired)>;
  void set_goal_signal(GoalSignal goal_signal);
  /// The run saves itself and ends, unscored, after the requests that complete its round. Any
  /// thread may call it.
  void stop();

  /// Once `next` has given nothing.
  const TrainResult& result() const;

 private:
  class Exchange;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace hone
