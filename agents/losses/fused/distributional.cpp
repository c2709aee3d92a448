#include "agents/losses/fused/distributional.hpp"

#include <cmath>

#include "agents/distributions/categorical.hpp"

namespace hone::fused {

DistributionalLoss::DistributionalLoss(const ReturnDistribution& returns, double kappa)
    : returns_(returns),
      kappa_(static_cast<float>(kappa)),
      wanted_(returns.atoms),
      probabilities_(returns.atoms),
      log_probabilities_(returns.atoms) {}

float DistributionalLoss::operator()(std::span<const float> predicted, std::span<const float> next,
                                     float reward, float discount, float weight,
                                     std::span<float> gradient) {
  float loss = 0;
  if (returns_.kind == ReturnDistribution::Kind::categorical) {
    project_next(next, reward, discount);
    loss = divergence(predicted, gradient);
  } else {
    std::ranges::transform(next, wanted_.begin(), [=](float x) { return reward + discount * x; });
    loss = quantile_loss(predicted, gradient);
  }
  for (float& slope : gradient) {
    slope *= weight;
  }
  return loss;
}

void DistributionalLoss::project_next(std::span<const float> next, float reward, float discount) {
  softmax(next, {}, probabilities_, log_probabilities_);
  std::ranges::fill(wanted_, 0.0F);
  const double last = returns_.atoms - 1;
  const double first_place =
      (reward + discount * returns_.low - returns_.low) * last / (returns_.high - returns_.low);
  for (int atom = 0; atom < returns_.atoms; ++atom) {
    const double place = std::clamp(first_place + static_cast<double>(discount) * atom, 0.0, last);
    const int below = place > 0 ? std::min(static_cast<int>(place), returns_.atoms - 2) : 0;
    const auto upper_share = static_cast<float>(probabilities_[atom] * (place - below));
    wanted_[below] += probabilities_[atom] - upper_share;
    wanted_[below + 1] += upper_share;
  }
}

float DistributionalLoss::divergence(std::span<const float> logits, std::span<float> gradient) {
  softmax(logits, {}, probabilities_, log_probabilities_);
  float loss = 0;
  for (int atom = 0; atom < returns_.atoms; ++atom) {
    loss += wanted_[atom] * (std::log(std::max(wanted_[atom], 1e-30F)) - log_probabilities_[atom]);
    gradient[atom] = probabilities_[atom] - wanted_[atom];
  }
  return loss;
}

float DistributionalLoss::quantile_loss(std::span<const float> quantiles,
                                        std::span<float> gradient) const {
  const float share = 1 / static_cast<float>(returns_.atoms);
  const float steepness = 1 / std::max(kappa_, 1e-30F);
  double loss = 0;
  for (int atom = 0; atom < returns_.atoms; ++atom) {
    const float level = (static_cast<float>(atom) + 0.5F) * share;
    float slopes = 0;
    for (const float wanted : wanted_) {
      const float error = quantiles[atom] - wanted;
      const float side = error > 0 ? 1 - level : level;
      const float slope = std::clamp(error * steepness, -1.0F, 1.0F);
      loss += side * slope * (error - slope * kappa_ / 2);
      slopes += side * slope;
    }
    gradient[atom] = share * slopes;
  }
  return share * static_cast<float>(loss);
}

}  // namespace hone::fused
