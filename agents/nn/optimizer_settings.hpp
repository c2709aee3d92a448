#pragma once

#include <optional>

#include "agents/nn/schedule.hpp"
#include "agents/nn/update_rule.hpp"

namespace hone {

struct OptimizerSettings {
  OptimizerKind kind = OptimizerKind::adam;
  double learning_rate = 3e-4;
  Schedule schedule;
  std::optional<double> max_grad_norm;
  std::optional<double> max_grad_value;
  double weight_decay = 0;
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double adam_eps = 1e-8;
  double rms_prop_alpha = 0.99;
  double rms_prop_eps = 1e-5;
  double momentum = 0;
  bool nesterov = false;
  // Stable-Baselines3's switch from RMSProp to Adam, which A2C and A3C declare.
  bool use_rms_prop = true;

  void declare(Settings& settings);
  OptimizerKind kind_in_use() const;

  double rate_at(double fraction) const { return learning_rate * schedule.factor(fraction); }
  // For step number `step`, counted from 1, and a gradient whose norm is `norm`.
  UpdateRule rule(std::int64_t step, double rate, double norm) const;
};

}  // namespace hone
