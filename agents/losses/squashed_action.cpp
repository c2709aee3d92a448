#include "agents/losses/squashed_action.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/softplus.h>

#include <ranges>

#include "agents/losses/squash.hpp"
#include "agents/nn/autograd.hpp"

namespace hone {

NormalNoise normal_noise(Rng& rng) {
  return [&rng](std::span<float> values) {
    std::ranges::generate(values, [&] { return static_cast<float>(rng.normal()); });
  };
}

SquashedAction::SquashedAction(int width, const Engine& engine)
    : engine_(engine), noise_(host_matrix(0, width)), sample_{host_matrix(0, width)} {}

void SquashedAction::draw(std::int64_t rows, const NormalNoise& noise) {
  set_rows(noise_, rows);
  noise(elements(noise_));
}

const SquashedAction::Sample& SquashedAction::forward(const Heads& heads,
                                                      const NormalNoise& noise) {
  const std::int64_t rows = heads[0].size(0);
  TORCH_CHECK(heads[0].size(1) == noise_.size(1), "heads of the wrong width");
  if (heads.size() > 1) {
    draw(rows, noise);
  }
  if (!engine_.fused()) {
    forward_by_autograd(heads);
    return sample_;
  }
  set_rows(sample_.actions, rows);
  if (heads.size() > 1) {
    forward_gaussian(heads);
  } else {
    std::ranges::transform(elements(heads[0]), elements(sample_.actions).begin(),
                           [](float x) { return std::tanh(x); });
  }
  return sample_;
}

void SquashedAction::forward_by_autograd(const Heads& heads) {
  leaves_.clear();
  std::ranges::transform(heads | std::views::take(2), std::back_inserter(leaves_), leaf);
  if (heads.size() == 1) {
    outputs_ = {leaves_[0].tanh()};
    sample_ = {outputs_[0].detach()};
    return;
  }
  const Tensor z = to_device(noise_, engine_.device);
  const Tensor log_std = leaves_[1].clamp(lowest_log_std, highest_log_std);
  const Tensor raw = leaves_[0] + log_std.exp() * z;
  const Tensor log_slope = 2 * (std::numbers::ln2 - raw - at::softplus(-2 * raw));
  const Tensor log_density = -0.5 * z.square() - log_std - log_root_two_pi - log_slope;
  outputs_ = {raw.tanh(), log_density.sum(1, true)};
  sample_ = {outputs_[0].detach(), outputs_[1].detach()};
}

void SquashedAction::forward_gaussian(const Heads& heads) {
  if (!sample_.log_probabilities.defined()) {
    sample_.log_probabilities = host_matrix(0, 1);
  }
  set_rows(sample_.log_probabilities, noise_.size(0));
  const std::span<const float> means = elements(heads[0]);
  const std::span<const float> log_stds = elements(heads[1]);
  const std::span<const float> z = elements(noise_);
  const std::span<float> actions = elements(sample_.actions);
  offsets_.resize(z.size());
  clamped_.resize(z.size());
  const std::int64_t width = noise_.size(1);
  std::size_t i = 0;
  for (float& log_probability : elements(sample_.log_probabilities)) {
    log_probability = 0;
    for (std::int64_t column = 0; column < width; ++column, ++i) {
      const float log_std = std::clamp(log_stds[i], lowest_log_std, highest_log_std);
      clamped_[i] = log_std != log_stds[i] ? 1 : 0;
      offsets_[i] = std::exp(log_std) * z[i];
      const Squashed squashed = squash(means[i] + offsets_[i]);
      actions[i] = squashed.value;
      log_probability -= z[i] * z[i] / 2 + log_std + log_root_two_pi + squashed.log_slope;
    }
  }
}

// With a = tanh u: da / du = 1 - a², d log p / du = 2a, and log p has a further term -log std.
const Heads& SquashedAction::backward(const Tensor& action_gradient,
                                      double log_probability_gradient) {
  const bool gaussian = sample_.log_probabilities.defined();
  if (!engine_.fused()) {
    std::vector weights{action_gradient};
    if (gaussian) {
      weights.push_back(at::full_like(outputs_[1], log_probability_gradient));
    }
    gradients_ = differentiate(outputs_, leaves_, weights);
    return gradients_;
  }
  while (gradients_.size() < (gaussian ? 2U : 1U)) {
    gradients_.push_back(host_matrix(0, noise_.size(1)));
  }
  for (Tensor& gradient : gradients_) {
    set_rows(gradient, sample_.actions.size(0));
  }
  const std::span<const float> actions = elements(sample_.actions);
  const std::span<const float> upstream = elements(action_gradient);
  const std::span<float> for_mean = elements(gradients_.front());
  const std::span<float> for_log_std = elements(gradients_.back());
  const float weight = gaussian ? static_cast<float>(log_probability_gradient) : 0;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    for_mean[i] = upstream[i] * (1 - actions[i] * actions[i]) + 2 * weight * actions[i];
    if (gaussian) {
      for_log_std[i] = clamped_[i] != 0 ? 0 : for_mean[i] * offsets_[i] - weight;
    }
  }
  return gradients_;
}

const Tensor& SquashedAction::smooth(double deviation, double bound, const NormalNoise& noise) {
  Tensor& actions = sample_.actions;
  draw(actions.size(0), noise);
  if (!engine_.fused()) {
    actions = (actions + (deviation * to_device(noise_, engine_.device)).clamp(-bound, bound))
                  .clamp(-1, 1);
    return actions;
  }
  const std::span<float> values = elements(actions);
  std::ranges::transform(values, elements(noise_), values.begin(), [&](float action, float z) {
    return static_cast<float>(
        std::clamp(action + std::clamp(deviation * z, -bound, bound), -1.0, 1.0));
  });
  return actions;
}

}  // namespace hone
