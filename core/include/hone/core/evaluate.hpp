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
  /// What followed, under the policy's own discount.
  double discounted_return = 0;
};

struct Evaluation {
  std::vector<EvalEpisode> episodes;

  double mean() const;
  /// The standard deviation of the returns over episodes, with divisor n.
  double deviation() const;
  double mean_length() const;
};

/// Plays each of a fixed list of episodes to its end, so that short ones count no more than long
/// ones. Where the environment has no time limit, an episode is cut at a million steps. A board
/// game is played from both seats against the first of `env.eval_opponents`.
Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options);

}  // namespace hone
