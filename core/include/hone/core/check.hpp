#pragma once

#include <cstdint>
#include <hone/core/env_factory.hpp>
#include <string>
#include <vector>

namespace hone {

struct CheckResult {
  /// "observations", "rewards", "masks", "seed", "drawing" or "instances".
  std::string id;
  /// In words, which may change.
  std::string rule;
  /// What broke the rule first. Empty where it holds.
  std::string problem;
};

/// Plays `steps` random steps and holds the environment to the contract of `Env`. Gives a result
/// for each rule that applies to it.
std::vector<CheckResult> check_env(const EnvFactory& factory, std::uint64_t seed = 0,
                                   int steps = 5000);

}  // namespace hone
