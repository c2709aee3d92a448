// The fused twins in fused/q_learning.cpp and fused/distributional.cpp do not follow a change here.

#include "agents/losses/q_learning.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/smooth_l1_loss.h>
#include <ATen/ops/zeros_like.h>

namespace hone {
namespace {

// A column with the index of each row's highest legal score. `masks` may be undefined.
Tensor best_legal(const Tensor& scores, const Tensor& masks) {
  return (masks.defined() ? scores.masked_fill(masks == 0, -INFINITY) : scores).argmax(1, true);
}

// From each row, the outputs for the action in a column of indices.
Tensor of_action(const Tensor& outputs, const Tensor& actions, int atoms) {
  return atoms == 1 ? outputs.gather(1, actions)
                    : outputs.unflatten(1, {-1, atoms})
                          .gather(1, actions.unsqueeze(2).expand({-1, 1, atoms}))
                          .squeeze(1);
}

// Two columns.
struct RowLosses {
  Tensor losses;
  Tensor errors;
};

// `q` is for the action that was taken, and `next_q` for the one that was selected to follow.
RowLosses row_losses(const Tensor& q, const Tensor& next_q, const Batch& batch,
                     const QLearningSettings& settings) {
  using enum ReturnDistribution::Kind;
  if (settings.returns.kind == categorical) {
    // The KL divergence from the projected target (Bellemare et al. 2017).
    const Tensor y = project(settings.returns, next_q.softmax(1), batch.rewards, batch.discounts);
    const Tensor losses = (y * (y.clamp_min(1e-30).log_() - q.log_softmax(1))).sum(1, true);
    return {losses, losses.detach()};
  }
  const Tensor y = batch.rewards + batch.discounts * next_q;
  if (settings.returns.kind == quantile) {
    const Tensor losses = quantile_losses(q, y, settings.kappa).unsqueeze(1);
    return {losses, losses.detach()};
  }
  // Mnih et al. 2015, whose clipped error is the Huber loss.
  return {settings.kind == TdLossKind::huber ? at::smooth_l1_loss(q, y, at::Reduction::None)
                                             : at::mse_loss(q, y, at::Reduction::None),
          batch.weights.defined() ? q.detach() - y : Tensor()};
}

}  // namespace

TdTerms q_learning_loss(const Heads& q, const QLearningData& data,
                        const QLearningSettings& settings) {
  const Batch& batch = data.batch;
  const ReturnDistribution& returns = settings.returns;
  const Tensor actions = batch.actions.to(at::kLong);
  TdSum sum;
  for (int head = 0; head < std::ssize(q); ++head) {
    require_shape(q[head].size(0) == batch.size() && data.next_q[head].sizes() == q[head].sizes() &&
                      data.selector[head].sizes() == q[head].sizes(),
                  "action values");
    const Tensor best = best_legal(returns.expectations(data.selector[head]), batch.next_masks);
    const Tensor taken = of_action(q[head], actions, returns.atoms);
    const auto [losses, errors] =
        row_losses(taken, of_action(data.next_q[head], best, returns.atoms), batch, settings);
    const Tensor& weights = row_weights(batch);
    sum.add((weights.defined() ? weights.narrow(1, head, 1) * losses : losses).mean(),
            returns.expectations(taken.detach()), batch.weights.defined() ? errors : Tensor());
  }
  return sum.terms();
}

Tensor project(const ReturnDistribution& returns, const Tensor& probabilities,
               const Tensor& rewards, const Tensor& discounts) {
  const double last = returns.atoms - 1;
  const Tensor values = rewards.addcmul(discounts, returns.support(rewards.device()));
  // A NaN is no index. It still reaches the loss through its probability's share.
  const Tensor places =
      values.sub_(returns.low).mul_(last / (returns.high - returns.low)).clamp_(0, last);
  const Tensor below = places.floor().clamp_max_(last - 1).nan_to_num_(0);
  const Tensor upper_shares = probabilities * (places - below);
  const Tensor indices = below.to(at::kLong);
  return at::zeros_like(probabilities)
      .scatter_add_(1, indices, probabilities - upper_shares)
      .scatter_add_(1, indices + 1, upper_shares);
}

Tensor quantile_losses(const Tensor& quantiles, const Tensor& targets, double kappa) {
  const std::int64_t count = quantiles.size(1);
  const double edge = 0.5 / static_cast<double>(count);
  const Tensor levels =
      at::linspace(edge, 1 - edge, count, quantiles.options().requires_grad(false)).unsqueeze(1);
  const Tensor own = quantiles.unsqueeze(2).expand({-1, count, targets.size(1)});
  const Tensor wanted = targets.unsqueeze(1).expand_as(own);
  const Tensor sides = (levels - (wanted < own).to(at::kFloat)).abs_();
  return (sides * at::smooth_l1_loss(own, wanted, at::Reduction::None, kappa)).sum({1, 2}) /
         targets.size(1);
}

}  // namespace hone
