#include "agents/nn/optimizer.hpp"

#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/kernels.hpp"

namespace hone {

Optimizer::Optimizer(const OptimizerSettings& settings, Parameters& parameters, std::string subject)
    : settings_(settings),
      parameters_(parameters),
      subject_(std::move(subject)),
      rate_(settings.learning_rate),
      first_moments_(at::zeros_like(parameters.values())),
      second_moments_(at::zeros_like(parameters.values())) {
  settings.schedule.validate("lr");
  for (const ParameterLayout::Entry& entry : parameters.layout().entries()) {
    if (entry.is_frozen && settings.weight_decay > 0) {
      throw InputError("weight_decay would wear away " + entry.name + ", which is not learned");
    }
  }
}

double Optimizer::set_progress(double fraction) {
  rate_ = settings_.rate_at(fraction);
  return rate_;
}

double Optimizer::step(const Tensor& gradients) {
  if (Team& team = *parameters_.engine().team; team.size() > 1) {
    on_host(gradients, [&](std::span<float> values) { team.average(values); });
  }
  const double norm = clip_values_and_measure(gradients);
  if (!std::isfinite(norm)) {
    throw NumericError("the gradient of " + subject_ + " is NaN or infinite");
  }
  const UpdateRule rule = settings_.rule(++steps_, rate_, norm);
  if (parameters_.engine().fused()) {
    kernels::update(rule, elements(parameters_.modify()), elements(gradients).data(),
                    elements(first_moments_).data(), elements(second_moments_).data());
  } else {
    update_with_torch(rule, gradients);
  }
  return norm;
}

double Optimizer::clip_values_and_measure(const Tensor& gradients) const {
  const std::optional<double>& bound = settings_.max_grad_value;
  if (!parameters_.engine().fused()) {
    return (bound ? gradients.clamp_(-*bound, *bound) : gradients).norm().item<double>();
  }
  if (bound) {
    kernels::clamp(elements(gradients), static_cast<float>(*bound));
  }
  return std::sqrt(kernels::sum_of_squares(elements(gradients)));
}

void Optimizer::update_with_torch(const UpdateRule& rule, const Tensor& gradients) {
  using enum OptimizerKind;
  const Tensor& values = parameters_.modify();
  const Tensor& gradient = gradients.mul_(rule.gradient_scale).add_(values, rule.l2);
  const Tensor& first = first_moments_;
  const Tensor& second = second_moments_.mul_(rule.second_decay);
  Tensor direction;
  switch (rule.kind) {
    case adam:
    case adamw:
      first.lerp_(gradient, 1 - rule.first_decay);
      second.addcmul_(gradient, gradient, 1 - rule.second_decay);
      direction = first.div(second.sqrt().mul_(rule.second_correction).add_(rule.epsilon));
      break;
    case adamax:
      first.lerp_(gradient, 1 - rule.first_decay);
      direction = first.div(second.clamp_min_(gradient.abs().add_(rule.epsilon)));
      break;
    case rmsprop:
    case adagrad:
      second.addcmul_(gradient, gradient, rule.kind == adagrad ? 1 : 1 - rule.second_decay);
      direction = first.mul_(rule.first_decay).addcdiv_(gradient, second.sqrt().add_(rule.epsilon));
      break;
    case sgd:
      first.mul_(rule.first_decay).add_(gradient);
      direction = rule.nesterov ? gradient.add(first, rule.first_decay) : first;
      break;
  }
  values.mul_(rule.shrink).sub_(direction, rule.step_size);
  gradients.zero_();
}

void Optimizer::archive(const Archive& archive) {
  archive.counter("steps", steps_);
  archive_tensor(archive, "first_moments", first_moments_);
  archive_tensor(archive, "second_moments", second_moments_);
}

}  // namespace hone
