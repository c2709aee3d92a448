#pragma once

#include <cstdint>
#include <hone/core/env_factory.hpp>
#include <hone/core/policy.hpp>
#include <optional>
#include <vector>

namespace hone {

struct EvalOptions {
  int episodes = 100;
  /// Picks the episodes. A run's seed gives those that scored it.
  std::uint64_t seed = 0;
  /// Sample actions instead of taking the best.
  bool stochastic = false;
  /// 0 uses every core. Results do not depend on it.
  int threads = 0;
};

struct EvalEpisode : Episode {
  /// What the policy expected at the first step, where it has a value estimate.
  std::optional<double> predicted_value;
  /// What followed, under the policy's own discount and as `Env::learning_signal` gives it.
  double discounted_return = 0;
  /// The task's own metrics at the last step.
  StepInfo info{};
};

struct Evaluation {
  std::vector<EvalEpisode> episodes;

  double mean() const;
  /// The standard deviation of the returns over episodes, with divisor n.
  double deviation() const;
  double mean_length() const;
  /// The mean of one of the task's own metrics, over the episodes whose last step has it.
  std::optional<double> mean_info(std::string_view name) const;
};

/// Plays each of a fixed list of episodes to its end, so that short ones count no more than long
/// ones. Where the environment has no time limit, an episode is cut at a million steps. A board
/// game is played from both seats against the first of `env.eval_opponents`, and so is a
/// symmetric `MultiAgentEnv`. With several players, an episode's return is their mean.
Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options);

}  // namespace hone
