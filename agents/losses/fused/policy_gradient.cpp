#include <cmath>

#include "agents/losses/fused/likelihood.hpp"
#include "agents/losses/fused/scratch.hpp"
#include "agents/losses/fused/twins.hpp"
#include "core/base/statistics.hpp"

namespace hone::fused {
namespace {

class PolicyGradientTwin {
 public:
  explicit PolicyGradientTwin(const PolicyGradientSettings& settings)
      : settings_(settings), distribution_(make_distribution(settings.action)) {}

  const auto& operator()(const ActorCriticOutputs& outputs, const PolicyGradientData& data) {
    const Samples& batch = data.batch;
    require_shape(outputs.head.sizes().equals({batch.size(), head_width(settings_.action)}) &&
                      outputs.values.sizes().equals({batch.size(), 1}),
                  "predictions");
    const double policy_and_entropy = actor_terms(outputs, data);
    const double value_loss = squared_error(outputs.values, batch.returns, batch.values,
                                            settings_.clip_range_vf, result_.gradient.values);
    const double extrinsic = policy_and_entropy + settings_.vf_coef * value_loss;
    double intrinsic = 0;
    if (outputs.intrinsic_values.defined()) {
      intrinsic =
          settings_.vf_coef * squared_error(outputs.intrinsic_values, batch.intrinsic_returns,
                                            batch.values, {}, result_.gradient.intrinsic_values);
      write_scalar(result_.intrinsic_value_loss, intrinsic);
    }
    write_scalar(result_.value_loss, value_loss);
    write_scalar(result_.extrinsic, extrinsic);
    write_scalar(result_.value, extrinsic + intrinsic);
    return result_;
  }

 private:
  // What to subtract from an advantage, and what to multiply it by then.
  std::pair<float, float> standardization(const Samples& batch) const {
    if (!normalizes_advantages(settings_, batch)) {
      return {0, 1};
    }
    const std::span<const double> pooled = elements_if_defined<double>(batch.pooled_advantages);
    const Moments own = pooled.empty() ? moments_of(elements(batch.advantages)) : Moments();
    const double deviation = pooled.empty() ? sample_deviation(own, batch.size()) : pooled[1];
    return {pooled.empty() ? own.mean : pooled[0], 1 / (deviation + advantage_epsilon)};
  }

  // Returns the policy loss less the entropy bonus.
  double actor_terms(const ActorCriticOutputs& outputs, const PolicyGradientData& data) {
    const Samples& batch = data.batch;
    const ActionsTaken taken{outputs.head, outputs.log_std, batch.actions, batch.masks};
    log_probabilities_.resize(batch.size());
    slopes_.resize(batch.size());
    const double entropy = distribution_->forward(taken, log_probabilities_);
    const double policy_loss =
        data.clip_range.defined()
            ? clipped_loss(batch, static_cast<float>(number_of(data.clip_range)))
            : plain_loss(batch);
    const float share = 1 / static_cast<float>(batch.size());
    distribution_->backward(taken, {slopes_, static_cast<float>(-settings_.ent_coef) * share},
                            shape_like(result_.gradient.head, outputs.head),
                            outputs.log_std.defined()
                                ? shape_like(result_.gradient.log_std, outputs.log_std)
                                : std::span<float>());
    write_scalar(result_.entropy, entropy);
    write_scalar(result_.policy_loss, policy_loss);
    return policy_loss - settings_.ent_coef * entropy;
  }

  double plain_loss(const Samples& batch) {
    const std::span<const float> advantages = elements(batch.advantages);
    const auto [centre, scale] = standardization(batch);
    const float share = 1 / static_cast<float>(advantages.size());
    double gain = 0;
    for (std::size_t row = 0; row < advantages.size(); ++row) {
      const float advantage = (advantages[row] - centre) * scale;
      gain += advantage * log_probabilities_[row];
      slopes_[row] = -advantage * share;
    }
    return -gain / batch.size();
  }

  double clipped_loss(const Samples& batch, float clip) {
    const int rows = batch.size();
    const std::span<const float> advantages = elements(batch.advantages);
    const std::span<const float> old_log_probabilities = elements(batch.log_probabilities);
    const auto [centre, scale] = standardization(batch);
    const float share = 1 / static_cast<float>(rows);
    double gain = 0;
    double divergence = 0;
    int clipped = 0;
    for (int row = 0; row < rows; ++row) {
      const float advantage = (advantages[row] - centre) * scale;
      const float log_ratio = log_probabilities_[row] - old_log_probabilities[row];
      const float ratio = std::exp(log_ratio);
      divergence += ratio - 1 - log_ratio;
      clipped += std::abs(ratio - 1) > clip ? 1 : 0;
      // Where the clipped term is the smaller, the sample has no gradient.
      const float free = advantage * ratio;
      const float bounded = advantage * std::min(std::max(ratio, 1 - clip), 1 + clip);
      gain += std::min(free, bounded);
      slopes_[row] = bounded < free ? 0 : -free * share;
    }
    write_scalar(result_.approx_kl, divergence / rows);
    write_scalar(result_.clip_fraction, static_cast<double>(clipped) / rows);
    return -gain / rows;
  }

  // A value that is held within `clip_range` of the old one has no gradient.
  double squared_error(const Tensor& predicted, const Tensor& targets, const Tensor& old,
                       std::optional<double> clip_range, Tensor& gradients) const {
    const std::span<float> gradient = shape_like(gradients, predicted);
    const std::span<const float> values = elements(predicted);
    const std::span<const float> old_values = elements(old);
    const std::span<const float> returns = elements(targets);
    const auto rows = static_cast<double>(values.size());
    const auto reach = static_cast<float>(clip_range.value_or(INFINITY));
    const auto weight = static_cast<float>(2 * settings_.vf_coef / rows);
    double squares = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      const float moved = values[row] - old_values[row];
      const bool held = std::abs(moved) > reach;
      const float estimate = held ? old_values[row] + std::copysign(reach, moved) : values[row];
      const float error = estimate - returns[row];
      squares += error * error;
      gradient[row] = held ? 0 : weight * error;
    }
    return squares / rows;
  }

  PolicyGradientSettings settings_;
  std::shared_ptr<Distribution> distribution_;
  WithGradient<PolicyGradientTerms, ActorCriticOutputs> result_;
  std::vector<float> log_probabilities_;
  // The policy loss's gradient for each of those.
  std::vector<float> slopes_;
};

}  // namespace

PolicyGradientLoss policy_gradient_loss(const PolicyGradientSettings& settings) {
  return PolicyGradientTwin(settings);
}

}  // namespace hone::fused
