#pragma once

#include <functional>
#include <hone/core/evaluate.hpp>

namespace hone {

// What only the run loop decides about an evaluation.
struct EvalPlan {
  static bool never() { return false; }

  Purpose purpose = Purpose::test;
  // Asked before each episode, on any thread. Episodes that it gives up on are left empty.
  std::function<bool()> gives_up = never;
};

Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options,
                    const EvalPlan& plan);

}  // namespace hone
