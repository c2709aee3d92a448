#pragma once

#include "agents/losses/fused_return_loss.hpp"
#include "agents/losses/temporal_difference.hpp"

namespace hone {

// One head's outputs for a batch.
struct QOutputs {
  Tensor predictions;
  // For the next observations: the target network's, and those that pick the action to value.
  Tensor next;
  Tensor chooser;
};

struct QLossSettings {
  TdLossKind kind = TdLossKind::huber;
  // For quantiles: where their Huber loss turns linear.
  double kappa = 1;
};

// The loss of Q-learning under any model of the return. It holds only scratch memory.
class QLoss {
 public:
  QLoss(const ReturnModel& model, const QLossSettings& settings, const Engine& engine);

  // `weights` is a column, or undefined for ones. The result is valid until the next call. Its
  // errors are the KL divergence for categories, and the loss itself for quantiles.
  const TdLoss& operator()(const QOutputs& outputs, const Batch& batch, const Tensor& weights);

 private:
  const TdLoss& on_distributions(const QOutputs& outputs, const Batch& batch,
                                 const Tensor& weights);
  const TdLoss& on_distributions_fused(const QOutputs& outputs, const Batch& batch,
                                       const Tensor& weights);

  ReturnModel model_;
  QLossSettings settings_;
  Engine engine_;
  TemporalDifference temporal_difference_;
  FusedReturnLoss row_loss_;
  std::vector<float> ratings_;
  TdLoss loss_;
};

// The probabilities of reward + discount * support, shared out between the nearest two atoms of the
// model (Bellemare et al. 2017, algorithm 1).
Tensor project(const ReturnModel& model, const Tensor& probabilities, const Tensor& rewards,
               const Tensor& discounts);

// For each row, the quantile Huber loss (Dabney et al. 2018, equation 10) over kappa: the sum over
// `quantiles` of the mean over `targets`.
Tensor quantile_losses(const Tensor& quantiles, const Tensor& targets, double kappa);

}  // namespace hone
