#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/evaluate.hpp>
#include <hone/core/metrics.hpp>
#include <limits>

#include "core/env/eval_plan.hpp"
#include "core/eval/task_metrics.hpp"

namespace hone {

// The evaluations during a run, and the best policy that they have found.
class Validation {
 public:
  struct Outcome {
    Evaluation evaluation;
    bool is_best = false;
  };

  Validation(const EnvFactory& env, const EvalOptions& options, TaskMetrics task_metrics)
      : env_(env), options_(options), task_metrics_(std::move(task_metrics)) {}

  // Sets the eval/ metrics, and keeps the policy if it is the best so far. If `plan` gives up, it
  // changes nothing and returns nothing.
  std::optional<Outcome> validate(const Policy& policy, Metrics& metrics, EvalPlan plan);
  // The contents of the best policy's file. Empty before the first evaluation.
  std::span<const std::uint8_t> best_file() const { return best_file_; }

  void archive(const Archive& archive);

 private:
  const EnvFactory& env_;
  EvalOptions options_;
  TaskMetrics task_metrics_;
  // As `TaskMetrics::merit_of` gives it.
  double best_score_ = -std::numeric_limits<double>::infinity();
  std::vector<std::uint8_t> best_file_;
};

}  // namespace hone
