#pragma once

#include <hone/core/evaluate.hpp>

#include "core/experiment.hpp"
#include "core/json.hpp"

namespace hone {

// An experiment's agent, from its making to the score of its policy.
class Trainer {
 public:
  struct Result {
    RunStatus status;
    std::unique_ptr<Policy> policy;
    // Unset after a stop signal.
    std::optional<Evaluation> score;
    bool finished = false;
    // What `train --json` prints.
    Json json;
  };

  // Throws InputError if the agent cannot be made. Notes in the settings how it computes, since
  // that decides the bits.
  Trainer(Experiment& experiment, const Compute& compute, bool resume);

  std::unique_ptr<Policy> policy() const { return agent_->policy(); }

  // Trains in `folder`, which the caller holds. Of `plan` it takes the observers and the ways to
  // stop. It can be called once.
  Result run(const RunFolder& folder, const RunPlan& plan);
  // The same on any rank but 0.
  void follow(const RunFolder& folder);

 private:
  RunPlan completed(RunPlan plan) const;

  Experiment& experiment_;
  Compute compute_;
  bool resume_;
  std::unique_ptr<Agent> agent_;
};

// A run that died before its first checkpoint has logged nothing, and simply starts again.
bool has_begun(const RunFolder& folder);

}  // namespace hone
