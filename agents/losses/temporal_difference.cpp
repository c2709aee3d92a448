#include "agents/losses/temporal_difference.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/smooth_l1_loss.h>

#include <cmath>

#include "agents/losses/distribution.hpp"
#include "agents/nn/autograd.hpp"
#include "core/rows.hpp"

namespace hone {

void RowErrors::add(const TdLoss& loss, const Batch& batch) {
  if (!batch.weights.defined()) {
    return;
  }
  const Tensor host = to_host(loss.errors);
  const std::span<const float> errors = elements(host);
  const float share = 1 / static_cast<float>(++count_);
  means_.resize(errors.size());
  for (std::size_t row = 0; row < errors.size(); ++row) {
    means_[row] = count_ == 1 ? std::abs(errors[row])
                              : means_[row] + share * (std::abs(errors[row]) - means_[row]);
  }
}

Tensor best_legal(const Tensor& scores, const Tensor& masks) {
  return (masks.defined() ? scores.masked_fill(masks == 0, -INFINITY) : scores).argmax(1, true);
}

TemporalDifference::TemporalDifference(const Engine& engine)
    : engine_(engine), greedy_values_(host_matrix(0, 1)), targets_(host_matrix(0, 1)) {}

const Tensor& TemporalDifference::greedy_values(const Batch& batch, const Tensor& chooser,
                                                const Tensor& next_q) {
  TORCH_CHECK(chooser.sizes() == next_q.sizes() && next_q.size(0) == batch.size(),
              "action values of the wrong shape");
  if (!engine_.fused()) {
    greedy_values_ =
        next_q.gather(1, best_legal(chooser, to_device(batch.next_masks, engine_.device)));
    return greedy_values_;
  }
  set_rows(greedy_values_, batch.size());
  const std::span<float> values = elements(greedy_values_);
  const std::span<const float> ratings = elements(chooser);
  const std::span<const float> q = elements(next_q);
  const Mask masks = mask_rows(batch.next_masks);
  const std::size_t width = next_q.size(1);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const int best = best_option(row_of(ratings, row, width), part_of(masks, row * width, width));
    values[row] = q[row * width + best];
  }
  return greedy_values_;
}

const Tensor& TemporalDifference::targets(const Batch& batch, const Tensor& next_values,
                                          ValueScale units, const Tensor& log_probabilities,
                                          double temperature) {
  TORCH_CHECK(next_values.sizes() == batch.rewards.sizes(), "values of the wrong shape");
  if (!engine_.fused()) {
    Tensor future = units.scale * next_values + units.shift;
    if (log_probabilities.defined()) {
      future = future - temperature * log_probabilities;
    }
    targets_ = to_device(batch.rewards, engine_.device) +
               to_device(batch.discounts, engine_.device) * future;
    return targets_;
  }
  set_rows(targets_, batch.size());
  const std::span<float> targets = elements(targets_);
  const std::span<const float> rewards = elements(batch.rewards);
  const std::span<const float> discounts = elements(batch.discounts);
  const std::span<const float> values = elements(next_values);
  const float* log_p = log_probabilities.defined() ? elements(log_probabilities).data() : nullptr;
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const double bonus = log_p != nullptr ? -temperature * log_p[row] : 0;
    const double future = units.scale * values[row] + units.shift + bonus;
    targets[row] = rewards[row] + discounts[row] * static_cast<float>(future);
  }
  return targets_;
}

const TdLoss& TemporalDifference::loss(const Tensor& predictions, const Tensor& actions,
                                       const Tensor& targets, TdLossKind kind, double weight,
                                       const Tensor& row_weights) {
  const std::int64_t rows = predictions.size(0);
  const std::int64_t width = predictions.size(1);
  TORCH_CHECK(targets.sizes().equals({rows, 1}) && (actions.defined() || width == 1),
              "targets of the wrong shape");
  if (!engine_.fused()) {
    loss_by_autograd(predictions, to_device(actions, engine_.device),
                     to_device(targets, engine_.device), kind, weight,
                     to_device(row_weights, engine_.device));
    return loss_;
  }
  if (!loss_.gradient.defined() || loss_.gradient.sizes() != predictions.sizes()) {
    loss_.gradient = host_matrix(rows, width);
    loss_.errors = host_matrix(rows, 1);
  }
  const std::span<float> gradient = elements(loss_.gradient);
  const std::span<const float> predicted = elements(predictions);
  const std::span<const float> wanted = elements(targets);
  const float* taken = actions.defined() ? elements(actions).data() : nullptr;
  const float* scales = row_weights.defined() ? elements(row_weights).data() : nullptr;
  const std::span<float> errors = elements(loss_.errors);
  const double share = 1 / static_cast<double>(rows);
  std::ranges::fill(gradient, 0.0F);
  double losses = 0;
  double predicted_sum = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t at = row * width + (taken != nullptr ? static_cast<int>(taken[row]) : 0);
    const float error = predicted[at] - wanted[row];
    const float slope = kind == TdLossKind::huber ? std::clamp(error, -1.0F, 1.0F) : 2 * error;
    const float scale = scales != nullptr ? scales[row] : 1;
    losses += scale * (kind == TdLossKind::huber ? slope * (error - slope / 2) : error * error);
    errors[row] = error;
    predicted_sum += predicted[at];
    gradient[at] = static_cast<float>(weight * share) * scale * slope;
  }
  loss_.value = weight * share * losses;
  loss_.prediction = share * predicted_sum;
  return loss_;
}

void TemporalDifference::loss_by_autograd(const Tensor& predictions, const Tensor& actions,
                                          const Tensor& targets, TdLossKind kind, double weight,
                                          const Tensor& row_weights) {
  const Tensor all = leaf(predictions);
  const Tensor taken = actions.defined() ? all.gather(1, actions.to(at::kLong)) : all;
  const auto reduction = row_weights.defined() ? at::Reduction::None : at::Reduction::Mean;
  const Tensor losses = kind == TdLossKind::huber ? at::smooth_l1_loss(taken, targets, reduction)
                                                  : at::mse_loss(taken, targets, reduction);
  const Tensor loss = weight * (row_weights.defined() ? (row_weights * losses).mean() : losses);
  const auto [value, prediction] = numbers_of<2>({loss, taken.detach().mean()});
  loss_ = {value, prediction, differentiate({loss}, {all})[0], taken.detach() - targets};
}

}  // namespace hone
