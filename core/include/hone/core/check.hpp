#pragma once

#include <cstdint>
#include <hone/core/env_factory.hpp>
#include <string>
#include <vector>

namespace hone {

struct CheckResult {
  std::string rule;
  /// What broke the rule first. Empty where it holds.
  std::string problem;
};

/// Plays `steps` random steps and holds the environment to the contract of `Env`. Gives a result
/// for each rule that applies to it.
std::vector<CheckResult> check_env(const EnvFactory& factory, std::uint64_t seed = 0,
                                   int steps = 5000);

/// Steps per second of one instance under random actions, resets included, over about `seconds`.
double measure_speed(const EnvFactory& factory, double seconds);
/// The same for a batch, in steps of all its environments.
double measure_speed(const EnvFactory& factory, const VecEnvOptions& batch, double seconds);

}  // namespace hone
