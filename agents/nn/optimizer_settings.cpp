#include "agents/nn/optimizer_settings.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/text.hpp"

namespace hone {
namespace {

const std::vector<std::string> optimizer_names{"adam",    "adamw",   "adamax",
                                               "rmsprop", "adagrad", "sgd"};

}  // namespace

void OptimizerSettings::declare(Settings& settings) {
  settings.add("learning_rate", learning_rate, "Step size of the optimiser").above(0);
  schedule.declare(settings, "lr", "learning_rate");
  settings.add_choice("optimizer", kind, optimizer_names, "As its namesake in torch.optim");
  settings.add("max_grad_norm", max_grad_norm, "Scales the gradient down to this norm").above(0);
  settings.add("max_grad_value", max_grad_value, "Clamps each element of the gradient, before that")
      .above(0);
  settings.add("weight_decay", weight_decay, "L2 penalty on all parameters; decoupled under adamw")
      .at_least(0);
  settings.add("adam_beta1", adam_beta1, "Decay of Adam's first moment").at_least(0).below(1);
  settings.add("adam_beta2", adam_beta2, "Decay of Adam's second moment").at_least(0).below(1);
  settings.add("adam_eps", adam_eps, "Added to Adam's divisor").at_least(1e-30);
  settings.add("rms_prop_alpha", rms_prop_alpha, "Decay of RMSProp's mean square")
      .at_least(0)
      .below(1);
  settings.add("rms_prop_eps", rms_prop_eps, "Added to RMSProp's divisor").at_least(1e-30);
  settings.add("momentum", momentum, "For sgd and rmsprop").at_least(0).below(1);
  settings.add("nesterov", nesterov, "Nesterov's form of momentum, for sgd");
}

void OptimizerSettings::validate(const OptimizerSettings& defaults) const {
  using enum OptimizerKind;
  schedule.validate("lr");
  const auto refuse_unless = [&](bool applies, bool moved, const char* name) {
    if (moved && !applies) {
      throw InputError(concat(
          name, " does not combine with optimizer=", optimizer_names[static_cast<int>(kind)]));
    }
  };
  const bool adam_like = kind == adam || kind == adamw || kind == adamax;
  refuse_unless(adam_like, adam_beta1 != defaults.adam_beta1, "adam_beta1");
  refuse_unless(adam_like, adam_beta2 != defaults.adam_beta2, "adam_beta2");
  refuse_unless(adam_like, adam_eps != defaults.adam_eps, "adam_eps");
  refuse_unless(kind == rmsprop, rms_prop_alpha != defaults.rms_prop_alpha, "rms_prop_alpha");
  refuse_unless(kind == rmsprop, rms_prop_eps != defaults.rms_prop_eps, "rms_prop_eps");
  refuse_unless(kind == rmsprop || kind == sgd, momentum != 0, "momentum");
  refuse_unless(kind == sgd, nesterov, "nesterov");
  if (nesterov && momentum == 0) {
    throw InputError("nesterov does not combine with momentum=0");
  }
}

UpdateRule OptimizerSettings::rule(std::int64_t step, double rate, double norm) const {
  using enum OptimizerKind;
  UpdateRule rule{.kind = kind, .step_size = rate, .first_decay = momentum, .nesterov = nesterov};
  if (max_grad_norm) {
    rule.gradient_scale = std::min(1.0, *max_grad_norm / (norm + 1e-6));
  }
  rule.l2 = kind == adamw ? 0 : weight_decay;
  rule.shrink = kind == adamw ? 1 - rate * weight_decay : 1;
  if (kind == rmsprop) {
    rule.second_decay = rms_prop_alpha;
    rule.epsilon = rms_prop_eps;
  } else if (kind == adagrad) {
    rule.second_decay = 1;
    rule.epsilon = 1e-10;
  } else if (kind != sgd) {
    rule.first_decay = adam_beta1;
    rule.second_decay = adam_beta2;
    rule.epsilon = adam_eps;
    rule.step_size = rate / (1 - std::pow(adam_beta1, step));
    rule.second_correction = 1 / std::sqrt(1 - std::pow(adam_beta2, step));
  }
  return rule;
}

}  // namespace hone
