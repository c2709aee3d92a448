#pragma once

#include "agents/optim/optimizer_step.hpp"
#include "agents/tensor/update_metrics.hpp"

namespace hone {

class Optimizer {
 public:
  // `parameters` must outlive it. `subject` names them in errors, as in "the critic".
  Optimizer(const OptimizerSettings& settings, Parameters& parameters, const std::string& subject);

  // Moves the learning rate along its schedule, and returns it.
  double set_progress(double fraction);

  // Averages the gradient over the team, clips it, takes a step and zeroes it. Returns a scalar:
  // its norm before clipping by norm, which `metrics` requires to be finite. On the CPU no
  // parameter has changed if it is not.
  Tensor step(UpdateMetrics& metrics) { return step(parameters_.gradients(), metrics); }
  // The same with the gradient of another copy of the parameters.
  Tensor step(const Tensor& gradients, UpdateMetrics& metrics);

  void archive(const Archive& archive);

 private:
  OptimizerSettings settings_;
  Parameters& parameters_;
  std::string gradient_name_;
  // What `state_.rate` holds.
  double rate_;
  OptimizerState state_;
  std::unique_ptr<OptimizerStep> step_;
};

}  // namespace hone
