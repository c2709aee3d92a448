#pragma once

#include <hone/core/evaluate.hpp>

#include "cli/experiment.hpp"
#include "cli/options.hpp"
#include "core/json.hpp"

namespace hone {

// An experiment's agent, from its making to the score of its policy.
class Trainer {
 public:
  struct Result {
    RunStatus status;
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
  // The contents of config.json.
  std::string config() const;
  // Such as "ppo on CartPole-v1".
  std::string pairing() const;

  // Trains in `folder`, which the caller holds. Of `plan` it takes the observers and `stop_at`. It
  // can be called once.
  Result run(const RunFolder& folder, RunPlan plan);

 private:
  Experiment& experiment_;
  Compute compute_;
  bool resume_;
  std::unique_ptr<Agent> agent_;
};

// A run that died before its first checkpoint has logged nothing, and simply starts again.
bool has_begun(const RunFolder& folder);

}  // namespace hone
