#include "agents/nn/optimizer_settings.hpp"

#include <algorithm>
#include <cmath>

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
  const auto under = [this](std::vector<OptimizerKind> kinds) {
    return
        [this, kinds = std::move(kinds)] { return std::ranges::count(kinds, kind_in_use()) > 0; };
  };
  using enum OptimizerKind;
  const auto adam_like = under({adam, adamw, adamax});
  const std::string adams = "optimizer=adam, adamw or adamax";
  settings.add("adam_beta1", adam_beta1, "Decay of Adam's first moment")
      .at_least(0)
      .below(1)
      .only_if(adam_like, adams);
  settings.add("adam_beta2", adam_beta2, "Decay of Adam's second moment")
      .at_least(0)
      .below(1)
      .only_if(adam_like, adams);
  settings.add("adam_eps", adam_eps, "Added to Adam's divisor")
      .at_least(1e-30)
      .only_if(adam_like, adams);
  settings.add("rms_prop_alpha", rms_prop_alpha, "Decay of RMSProp's mean square")
      .at_least(0)
      .below(1)
      .only_if(under({rmsprop}), "optimizer=rmsprop");
  settings.add("rms_prop_eps", rms_prop_eps, "Added to RMSProp's divisor")
      .at_least(1e-30)
      .only_if(under({rmsprop}), "optimizer=rmsprop");
  settings.add("momentum", momentum, "For sgd and rmsprop")
      .at_least(0)
      .below(1)
      .only_if(under({sgd, rmsprop}), "optimizer=sgd or rmsprop");
  settings.add("nesterov", nesterov, "Nesterov's form of momentum, for sgd")
      .only_if([this] { return kind == sgd && momentum > 0; }, "optimizer=sgd and momentum");
}

OptimizerKind OptimizerSettings::kind_in_use() const {
  return kind == OptimizerKind::rmsprop && !use_rms_prop ? OptimizerKind::adam : kind;
}

UpdateRule OptimizerSettings::rule(std::int64_t step, double rate, double norm) const {
  using enum OptimizerKind;
  UpdateRule rule{
      .kind = kind_in_use(), .step_size = rate, .first_decay = momentum, .nesterov = nesterov};
  if (max_grad_norm) {
    rule.gradient_scale = std::min(1.0, *max_grad_norm / (norm + 1e-6));
  }
  rule.l2 = rule.kind == adamw ? 0 : weight_decay;
  rule.shrink = rule.kind == adamw ? 1 - rate * weight_decay : 1;
  if (rule.kind == rmsprop) {
    rule.second_decay = rms_prop_alpha;
    rule.epsilon = rms_prop_eps;
  } else if (rule.kind == adagrad) {
    rule.second_decay = 1;
    rule.epsilon = 1e-10;
  } else if (rule.kind != sgd) {
    rule.first_decay = adam_beta1;
    rule.second_decay = adam_beta2;
    rule.epsilon = adam_eps;
    rule.step_size = rate / (1 - std::pow(adam_beta1, step));
    rule.second_correction = 1 / std::sqrt(1 - std::pow(adam_beta2, step));
  }
  return rule;
}

}  // namespace hone
