#include "agents/losses/fused_return_loss.hpp"

#include <cmath>

#include "agents/losses/choices.hpp"

namespace hone {

FusedReturnLoss::FusedReturnLoss(const ReturnModel& model, double kappa)
    : model_(model),
      kappa_(static_cast<float>(kappa)),
      wanted_(model.atoms),
      probabilities_(model.atoms),
      log_probabilities_(model.atoms) {}

float FusedReturnLoss::operator()(std::span<const float> predicted, std::span<const float> next,
                                  float reward, float discount, float weight,
                                  std::span<float> gradient) {
  float loss = 0;
  if (model_.kind == ReturnModel::Kind::categorical) {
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

void FusedReturnLoss::project_next(std::span<const float> next, float reward, float discount) {
  softmax(next, {}, probabilities_, log_probabilities_);
  std::ranges::fill(wanted_, 0.0F);
  const double last = model_.atoms - 1;
  const double first_place =
      (reward + discount * model_.low - model_.low) * last / (model_.high - model_.low);
  for (int atom = 0; atom < model_.atoms; ++atom) {
    const double place = std::clamp(first_place + static_cast<double>(discount) * atom, 0.0, last);
    const int below = place > 0 ? std::min(static_cast<int>(place), model_.atoms - 2) : 0;
    const auto upper_share = static_cast<float>(probabilities_[atom] * (place - below));
    wanted_[below] += probabilities_[atom] - upper_share;
    wanted_[below + 1] += upper_share;
  }
}

float FusedReturnLoss::divergence(std::span<const float> logits, std::span<float> gradient) {
  softmax(logits, {}, probabilities_, log_probabilities_);
  float loss = 0;
  for (int atom = 0; atom < model_.atoms; ++atom) {
    loss += wanted_[atom] * (std::log(std::max(wanted_[atom], 1e-30F)) - log_probabilities_[atom]);
    gradient[atom] = probabilities_[atom] - wanted_[atom];
  }
  return loss;
}

float FusedReturnLoss::quantile_loss(std::span<const float> quantiles,
                                     std::span<float> gradient) const {
  const float share = 1 / static_cast<float>(model_.atoms);
  const float steepness = 1 / std::max(kappa_, 1e-30F);
  double loss = 0;
  for (int atom = 0; atom < model_.atoms; ++atom) {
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

}  // namespace hone
