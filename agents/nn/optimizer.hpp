#pragma once

#include "agents/nn/optimizer_settings.hpp"
#include "agents/nn/parameters.hpp"

namespace hone {

class Optimizer {
 public:
  // `parameters` must outlive it. `subject` names them in errors, as in "the critic".
  Optimizer(const OptimizerSettings& settings, Parameters& parameters, std::string subject);

  // Moves the learning rate along its schedule, and returns it.
  double set_progress(double fraction);

  // Averages the gradient over the team, clips it, takes a step and zeroes it. Returns its norm
  // before clipping by norm. If that is not finite it throws NumericError, and no parameter has
  // changed.
  double step() { return step(parameters_.gradients()); }
  // The same with the gradient of another copy of the parameters.
  double step(const Tensor& gradients);

  void archive(const Archive& archive);

 private:
  double clip_values_and_measure(const Tensor& gradients) const;
  void update_with_torch(const UpdateRule& rule, const Tensor& gradients);

  OptimizerSettings settings_;
  Parameters& parameters_;
  std::string subject_;
  double rate_;
  std::int64_t steps_ = 0;
  Tensor first_moments_;
  Tensor second_moments_;
};

}  // namespace hone
