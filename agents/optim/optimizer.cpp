#include "agents/optim/optimizer.hpp"

#include <ATen/ops/zeros_like.h>

#include <hone/core/error.hpp>

#include "agents/tensor/transfer.hpp"

namespace hone {

Optimizer::Optimizer(const OptimizerSettings& settings, Parameters& parameters,
                     const std::string& subject)
    : settings_(settings),
      parameters_(parameters),
      gradient_name_("the gradient of " + subject),
      rate_(settings.learning_rate),
      state_{make_scalar(rate_, parameters.engine().device),
             make_scalar(0, parameters.engine().device), at::zeros_like(parameters.values()),
             at::zeros_like(parameters.values())},
      step_(parameters.engine().fused() ? make_fused_step(settings, state_)
                                        : make_torch_step(settings, state_)) {
  settings.schedule.validate("lr");
  for (const ParameterLayout::Entry& entry : parameters.layout().entries()) {
    if (entry.is_frozen && settings.weight_decay > 0) {
      throw InputError("weight_decay would wear away " + entry.name + ", which is not learned");
    }
  }
}

double Optimizer::set_progress(double fraction) {
  if (const double rate = settings_.rate_at(fraction); std::exchange(rate_, rate) != rate) {
    set_number(state_.rate, rate);
  }
  return rate_;
}

Tensor Optimizer::step(const Tensor& gradients, UpdateMetrics& metrics) {
  if (Team& team = *parameters_.engine().team; team.size() > 1) {
    on_host(gradients, [team = &team](std::span<float> values) { team->average(values); });
  }
  Tensor norm = step_->clamp_and_measure(gradients);
  metrics.require_finite(norm, gradient_name_);
  step_->apply(parameters_.modify(), gradients, norm);
  return norm;
}

// NOLINTNEXTLINE(readability-make-member-function-const): loading writes through the tensors
void Optimizer::archive(const Archive& archive) {
  archive_counter(archive, "steps", state_.steps);
  archive_tensor(archive, "first_moments", state_.first_moments);
  archive_tensor(archive, "second_moments", state_.second_moments);
}

}  // namespace hone
