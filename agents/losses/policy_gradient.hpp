#pragma once

#include <hone/core/settings.hpp>

#include "agents/buffers/rollout.hpp"
#include "agents/losses/loss.hpp"

namespace hone {

struct PolicyGradientSettings {
  double ent_coef = 0;
  double vf_coef = 0.5;
  bool normalize_advantage = false;
  // Keeps a value within this of the one that was predicted when the sample was collected.
  std::optional<double> clip_range_vf;
  // Not a setting.
  Space action;

  // Declares the first three. Only PPO has the fourth.
  void declare(Settings& settings);
};

// What an actor and a critic say of a minibatch, or a loss's gradient for that.
struct ActorCriticOutputs {
  Tensor head;     // logits, or means
  Tensor log_std;  // undefined for choices
  Tensor values;
  Tensor intrinsic_values;  // undefined without random network distillation

  Heads flatten() const { return {head, log_std, values, intrinsic_values}; }
  static ActorCriticOutputs unflatten(const Heads& all) { return {all[0], all[1], all[2], all[3]}; }
};

struct PolicyGradientData {
  const Samples& batch;
  // PPO's ε, as a scalar. Undefined for the plain policy gradient of A2C and A3C.
  Tensor clip_range;
};

struct PolicyGradientTerms {
  // `extrinsic` + `intrinsic_value_loss`
  Tensor value;
  // `policy_loss` + vf_coef * `value_loss` - ent_coef * `entropy`
  Tensor extrinsic;
  Tensor policy_loss;
  Tensor value_loss;
  Tensor entropy;
  Tensor intrinsic_value_loss;  // times vf_coef
  // With a clip range only. The first is the mean of ratio - 1 - log ratio, an estimate of the KL
  // divergence that is never negative.
  Tensor approx_kl;
  Tensor clip_fraction;
};

inline constexpr double advantage_epsilon = 1e-8;

// Whether advantages are standardised. A single sample has no standard deviation to divide by.
bool normalizes_advantages(const PolicyGradientSettings& settings, const Samples& batch);

// The loss of PPO, A2C and A3C. Its fused twin in fused/policy_gradient.cpp does not follow a
// change to the definition.
PolicyGradientTerms policy_gradient_loss(const ActorCriticOutputs& outputs,
                                         const PolicyGradientData& data,
                                         const PolicyGradientSettings& settings);
using PolicyGradientLoss = Loss<ActorCriticOutputs, PolicyGradientData, PolicyGradientTerms>;

}  // namespace hone
