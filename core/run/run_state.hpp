#pragma once

#include "core/run/run_plan.hpp"
#include "core/run/validation.hpp"

namespace hone {

// The latest episodes, as in Stable-Baselines3's rollout/ metrics.
class RecentEpisodes {
 public:
  RecentEpisodes(int window, const TaskMetrics& task_metrics);

  // `info` has a value or a NaN for each of `TaskMetrics::info_names`.
  void add(const Episode& episode, std::span<const double> info);
  // Sets the rollout/ metrics. One that no episode in the window has is left out, or NaN.
  void report(Metrics& metrics) const;
  std::optional<double> mean_return() const { return mean(returns_); }

  void archive(const Archive& archive);

 private:
  std::optional<double> mean(const std::vector<double>& values) const;

  std::vector<double> returns_;
  std::vector<double> lengths_;
  std::vector<std::string> info_tags_;
  // A row for each episode, and a column for each tag.
  std::vector<double> infos_;
  std::uint64_t count_ = 0;
};

// An agent and how far it has come: all that a checkpoint holds, but for the lengths of the logs.
struct RunState {
  // The agent and the environment must outlive it.
  RunState(Agent& learner, const EnvFactory& task, RunPlan run_plan);

  bool finished() const { return progress.steps >= progress.budget; }
  // Loading throws InputError if the plan has cut the budget to less than is spent.
  void archive(const Archive& archive);

  Agent& agent;
  const EnvFactory& env;
  RunPlan plan;
  Progress progress;
  double train_seconds = 0;
  RecentEpisodes recent;
  Validation validation;
  // The last round's evaluation and log point are still to come. A run can be saved in between.
  bool is_evaluation_due = false;
};

}  // namespace hone
