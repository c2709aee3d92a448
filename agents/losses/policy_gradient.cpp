#include "agents/losses/policy_gradient.hpp"

#include <ATen/TensorOperators.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "agents/nn/autograd.hpp"
#include "core/statistics.hpp"

namespace hone {
namespace {

constexpr double advantage_epsilon = 1e-8;

// A single sample has no spread to divide by.
bool normalizes(const Objective& objective, const Samples& batch) {
  return objective.normalize_advantage && (batch.size() > 1 || objective.whole_batch);
}

}  // namespace

Objective::Spread advantage_spread(const Moments& moments, int rows) {
  return {moments.mean, std::sqrt(moments.variance * rows / (rows - 1))};
}

void Objective::declare(Settings& settings) {
  settings.add("ent_coef", ent_coef, "Weight of the entropy bonus").at_least(0);
  settings.add("vf_coef", vf_coef, "Weight of the value loss").at_least(0);
  settings.add("normalize_advantage", normalize_advantage, "Standardise advantages in each batch");
}

PolicyGradient::PolicyGradient(const Space& action, const Engine& engine)
    : engine_(engine), distribution_(make_distribution(action)) {
  loss_.gradient = {host_matrix(0, distribution_->head_width()),
                    action.is_choice() ? Tensor() : host_matrix(1, action.size())[0],
                    host_matrix(0, 1)};
}

const PolicyGradientLoss& PolicyGradient::operator()(const Predictions& predictions,
                                                     const Samples& batch,
                                                     const Objective& objective) {
  TORCH_CHECK(predictions.head.sizes().equals({batch.size(), distribution_->head_width()}) &&
                  predictions.values.sizes().equals({batch.size(), 1}),
              "predictions of the wrong shape");
  if (engine_.fused()) {
    policy_by_hand(predictions, batch, objective);
    value_by_hand(predictions.values, batch, objective);
  } else {
    by_autograd(predictions, batch.to(engine_.device), objective);
  }
  loss_.total = loss_.policy + objective.vf_coef * loss_.value - objective.ent_coef * loss_.entropy;
  return loss_;
}

void PolicyGradient::by_autograd(const Predictions& predictions, const Samples& batch,
                                 const Objective& objective) {
  const Tensor head = leaf(predictions.head);
  const Tensor values = leaf(predictions.values);
  const Tensor log_std = predictions.log_std.defined() ? leaf(predictions.log_std) : Tensor();
  const auto [log_probability, entropies] =
      distribution_->evaluate({head, log_std, batch.actions, batch.masks});

  Tensor advantages = batch.advantages;
  if (normalizes(objective, batch)) {
    const std::optional<Objective::Spread>& whole = objective.whole_batch;
    advantages = whole ? (advantages - whole->mean) / (whole->deviation + advantage_epsilon)
                       : (advantages - advantages.mean()) / (advantages.std() + advantage_epsilon);
  }
  const Tensor log_ratio = log_probability - batch.log_probabilities;
  const Tensor ratio = log_ratio.exp();
  const double clip = objective.clip_range.value_or(INFINITY);
  const Tensor gain =
      objective.clip_range
          ? (advantages * ratio).minimum(advantages * ratio.clamp(1 - clip, 1 + clip))
          : advantages * log_probability;
  const Tensor policy = -gain.mean();

  const std::optional<double>& reach = objective.clip_range_vf;
  const Tensor estimate =
      reach ? batch.values + (values - batch.values).clamp(-*reach, *reach) : values;
  const Tensor value = (estimate - batch.returns).square().mean();
  const Tensor entropy = entropies.mean();
  const Tensor total = policy + objective.vf_coef * value - objective.ent_coef * entropy;

  const std::vector<Tensor> found = log_std.defined()
                                        ? differentiate({total}, {head, values, log_std})
                                        : differentiate({total}, {head, values});
  loss_.gradient = {found[0], log_std.defined() ? found[2] : Tensor(), found[1]};

  const c10::NoGradGuard no_gradients;
  const std::array figure = numbers_of<5>({policy, value, entropy, (ratio - 1 - log_ratio).mean(),
                                           ((ratio - 1).abs() > clip).to(at::kFloat).mean()});
  loss_.policy = figure[0];
  loss_.value = figure[1];
  loss_.entropy = figure[2];
  loss_.approx_kl = figure[3];
  loss_.clip_fraction = figure[4];
}

void PolicyGradient::policy_by_hand(const Predictions& predictions, const Samples& batch,
                                    const Objective& objective) {
  const int rows = batch.size();
  const Decisions decisions{predictions.head, predictions.log_std, batch.actions, batch.masks};
  log_probabilities_.resize(rows);
  weights_.resize(rows);
  loss_.entropy = distribution_->forward(decisions, log_probabilities_);

  const std::span<const float> advantages = elements(batch.advantages);
  const std::span<const float> old_log_probabilities = elements(batch.log_probabilities);
  float center = 0;
  float scale = 1;
  if (normalizes(objective, batch)) {
    const auto [mean, deviation] = objective.whole_batch
                                       ? *objective.whole_batch
                                       : advantage_spread(moments_of(advantages), rows);
    center = static_cast<float>(mean);
    scale = static_cast<float>(1 / (deviation + advantage_epsilon));
  }
  const auto clip = static_cast<float>(objective.clip_range.value_or(INFINITY));
  const float share = 1 / static_cast<float>(rows);
  double gain = 0;
  double divergence = 0;
  int clipped = 0;
  for (int row = 0; row < rows; ++row) {
    const float advantage = (advantages[row] - center) * scale;
    const float log_ratio = log_probabilities_[row] - old_log_probabilities[row];
    const float ratio = std::exp(log_ratio);
    divergence += ratio - 1 - log_ratio;
    clipped += std::abs(ratio - 1) > clip ? 1 : 0;
    if (objective.clip_range) {
      // Where the clipped term is the smaller, the sample has no gradient.
      const float free = advantage * ratio;
      const float bounded = advantage * std::min(std::max(ratio, 1 - clip), 1 + clip);
      gain += std::min(free, bounded);
      weights_[row] = bounded < free ? 0 : -free * share;
    } else {
      gain += advantage * log_probabilities_[row];
      weights_[row] = -advantage * share;
    }
  }
  loss_.policy = -gain / rows;
  loss_.approx_kl = divergence / rows;
  loss_.clip_fraction = static_cast<double>(clipped) / rows;

  Predictions& gradient = loss_.gradient;
  set_rows(gradient.head, rows);
  if (gradient.log_std.defined() && gradient.log_std.sizes() != predictions.log_std.sizes()) {
    gradient.log_std = predictions.log_std.clone();
  }
  distribution_->backward(
      decisions, {weights_, static_cast<float>(-objective.ent_coef) * share},
      elements(gradient.head),
      gradient.log_std.defined() ? elements(gradient.log_std) : std::span<float>());
}

void PolicyGradient::value_by_hand(const Tensor& predicted, const Samples& batch,
                                   const Objective& objective) {
  const int rows = batch.size();
  set_rows(loss_.gradient.values, rows);
  const std::span<float> gradient = elements(loss_.gradient.values);
  const std::span<const float> values = elements(predicted);
  const std::span<const float> old_values = elements(batch.values);
  const std::span<const float> returns = elements(batch.returns);
  const auto reach = static_cast<float>(objective.clip_range_vf.value_or(INFINITY));
  const auto weight = static_cast<float>(2 * objective.vf_coef / rows);
  double squares = 0;
  for (int row = 0; row < rows; ++row) {
    const float moved = values[row] - old_values[row];
    const bool held = std::abs(moved) > reach;
    const float estimate = held ? old_values[row] + std::copysign(reach, moved) : values[row];
    const float error = estimate - returns[row];
    squares += error * error;
    gradient[row] = held ? 0 : weight * error;
  }
  loss_.value = squares / rows;
}

}  // namespace hone
