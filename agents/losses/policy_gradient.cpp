#include "agents/losses/policy_gradient.hpp"

#include <ATen/TensorOperators.h>

#include "agents/distributions/likelihood.hpp"

namespace hone {
namespace {

Tensor advantages_of(const Samples& batch, const PolicyGradientSettings& settings) {
  if (!normalizes_advantages(settings, batch)) {
    return batch.advantages;
  }
  const Tensor& pooled = batch.pooled_advantages;
  const Tensor mean = pooled.defined() ? pooled[0] : batch.advantages.mean();
  const Tensor deviation = pooled.defined() ? pooled[1] : batch.advantages.std();
  return (batch.advantages - mean) / (deviation + advantage_epsilon);
}

}  // namespace

void PolicyGradientSettings::declare(Settings& settings) {
  settings.add("ent_coef", ent_coef, "Weight of the entropy bonus").at_least(0);
  settings.add("vf_coef", vf_coef, "Weight of the value loss").at_least(0);
  settings.add("normalize_advantage", normalize_advantage, "Standardise advantages in each batch");
}

bool normalizes_advantages(const PolicyGradientSettings& settings, const Samples& batch) {
  return settings.normalize_advantage && (batch.size() > 1 || batch.pooled_advantages.defined());
}

// The fused twin in fused/policy_gradient.cpp does not follow a change here.
PolicyGradientTerms policy_gradient_loss(const ActorCriticOutputs& outputs,
                                         const PolicyGradientData& data,
                                         const PolicyGradientSettings& settings) {
  const auto& [batch, epsilon] = data;
  require_shape(outputs.head.sizes().equals({batch.size(), head_width(settings.action)}) &&
                    outputs.values.sizes().equals({batch.size(), 1}),
                "predictions");
  const auto [log_probability, entropy] =
      likelihood(settings.action, {outputs.head, outputs.log_std, batch.actions, batch.masks});
  const Tensor advantages = advantages_of(batch, settings);

  PolicyGradientTerms terms{.entropy = entropy.mean()};
  if (epsilon.defined()) {
    // Schulman et al. 2017, equation 7.
    const Tensor log_ratio = log_probability - batch.log_probabilities;
    const Tensor ratio = log_ratio.exp();
    const Tensor clipped = ratio.clamp(1 - epsilon, 1 + epsilon);
    terms.policy_loss = -(advantages * ratio).minimum(advantages * clipped).mean();
    const Tensor change = ratio.detach() - 1;
    terms.approx_kl = (change - log_ratio.detach()).mean();
    terms.clip_fraction = (change.abs() > epsilon).mean(at::kFloat);
  } else {
    // Mnih et al. 2016, algorithm S3.
    terms.policy_loss = -(advantages * log_probability).mean();
  }

  const std::optional<double>& reach = settings.clip_range_vf;
  const Tensor values = reach
                            ? batch.values + (outputs.values - batch.values).clamp(-*reach, *reach)
                            : outputs.values;
  terms.value_loss = (values - batch.returns).square().mean();

  // Schulman et al. 2017, equation 9, with its sign turned.
  terms.value = terms.extrinsic =
      terms.policy_loss + settings.vf_coef * terms.value_loss - settings.ent_coef * terms.entropy;
  if (outputs.intrinsic_values.defined()) {
    terms.intrinsic_value_loss =
        settings.vf_coef * (outputs.intrinsic_values - batch.intrinsic_returns).square().mean();
    terms.value = terms.value + terms.intrinsic_value_loss;
  }
  return terms;
}

}  // namespace hone
