#pragma once

// The run loop: it owns the budget, evaluation, logs, checkpoints and signals, for every agent.

#include <hone/core/agent.hpp>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/run_folder.hpp"
#include "core/team.hpp"

namespace hone {

struct RunSettings {
  std::int64_t seed = 0;
  std::int64_t steps = 100'000;
  std::int64_t log_every = 1000;
  std::int64_t eval_every = 10'000;
  int eval_episodes = 5;
  int final_eval_episodes = 100;
  std::int64_t snapshot_every = 0;
  double checkpoint_seconds = 60;

  void declare(Settings& settings);
};

struct RunStatus {
  std::int64_t steps = 0;
  std::int64_t budget = 0;
  std::int64_t updates = 0;
  // Collecting, learning and logging, over all sittings; not start-up, evaluation or saving.
  double train_seconds = 0;
  // Over the last 100 training episodes.
  std::optional<double> mean_return;
  // In a game, of the latest evaluation: the return of self-play says nothing.
  std::optional<double> match_return;
};

// Told of a run's progress, on the thread that trains. Time spent here is not training time.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  // Called before the first round and after each.
  virtual void on_status(const RunStatus& /*status*/) {}
  virtual void on_log(std::int64_t /*step*/, const std::vector<Metric>& /*metrics*/,
                      const Policy& /*policy*/) {}
  // Pauses the run as `RunPlan::stop_at` does.
  virtual bool has_seen_enough() const { return false; }
};

struct RunPlan {
  RunSettings settings;
  std::string env_id;
  // The contents of config.json.
  std::string config;
  // Go on from the folder's checkpoint.
  bool resume = false;
  // Pause at the first end of a round at or past this step.
  std::int64_t stop_at = std::numeric_limits<std::int64_t>::max();
  // Whether to pause now and leave the policy unscored. Any thread may ask.
  std::function<bool()> interrupted = [] { return os::stop_signal() != 0; };
  // For evaluation; 0 uses every core.
  int threads = 0;
  std::vector<RunObserver*> observers;
  // The agent's. Its other ranks call `follow`.
  Team* team = &Team::alone();
};

struct RunResult {
  RunStatus status;
  std::unique_ptr<Policy> policy;
  // On any rank.
  bool interrupted = false;
};

// Trains until the budget is spent or the plan pauses it, and saves in each case. The caller holds
// the folder's lock. On a NaN it saves the last good policy and throws NumericError.
RunResult run(Agent& agent, const EnvFactory& env, const RunFolder& folder, const RunPlan& plan);

}  // namespace hone
