#pragma once

#include "agents/distributions/return_distribution.hpp"

namespace hone::fused {

// The losses on distributions of q_learning.hpp for one transition, with gradients derived by hand.
// It holds only scratch memory.
class DistributionalLoss {
 public:
  DistributionalLoss(const ReturnDistribution& returns, double kappa);

  // `predicted` and `next` are one action's atoms. Writes the loss's gradient for the first, times
  // `weight`, and returns the loss.
  float operator()(std::span<const float> predicted, std::span<const float> next, float reward,
                   float discount, float weight, std::span<float> gradient);

 private:
  void project_next(std::span<const float> next, float reward, float discount);
  float divergence(std::span<const float> logits, std::span<float> gradient);
  float quantile_loss(std::span<const float> quantiles, std::span<float> gradient) const;

  ReturnDistribution returns_;
  float kappa_;
  // Probabilities of the atoms, or samples of the return.
  std::vector<float> wanted_;
  std::vector<float> probabilities_;
  std::vector<float> log_probabilities_;
};

}  // namespace hone::fused
