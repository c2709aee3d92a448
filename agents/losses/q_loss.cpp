#include "agents/losses/q_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/smooth_l1_loss.h>
#include <ATen/ops/zeros_like.h>

#include "agents/losses/distribution.hpp"
#include "agents/nn/autograd.hpp"
#include "core/rows.hpp"

namespace hone {
namespace {

// From each row, the atoms of the action in a column of indices.
Tensor atoms_of(const Tensor& outputs, const Tensor& actions, int atoms) {
  return outputs.unflatten(1, {-1, atoms})
      .gather(1, actions.unsqueeze(2).expand({-1, 1, atoms}))
      .squeeze(1);
}

}  // namespace

Tensor project(const ReturnModel& model, const Tensor& probabilities, const Tensor& rewards,
               const Tensor& discounts) {
  const double last = model.atoms - 1;
  const Tensor values = rewards.addcmul(discounts, model.support(rewards.device()));
  // A NaN is no index. It still reaches the loss through its probability's share.
  const Tensor places =
      values.sub_(model.low).mul_(last / (model.high - model.low)).clamp_(0, last);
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

QLoss::QLoss(const ReturnModel& model, const QLossSettings& settings, const Engine& engine)
    : model_(model),
      settings_(settings),
      engine_(engine),
      temporal_difference_(engine),
      row_loss_(model, settings.kappa) {}

const TdLoss& QLoss::operator()(const QOutputs& outputs, const Batch& batch,
                                const Tensor& weights) {
  if (model_.kind != ReturnModel::Kind::mean) {
    return engine_.fused() ? on_distributions_fused(outputs, batch, weights)
                           : on_distributions(outputs, batch, weights);
  }
  const Tensor& targets = temporal_difference_.targets(
      batch, temporal_difference_.greedy_values(batch, outputs.chooser, outputs.next));
  return temporal_difference_.loss(outputs.predictions, batch.actions, targets, settings_.kind, 1,
                                   weights);
}

const TdLoss& QLoss::on_distributions(const QOutputs& outputs, const Batch& batch,
                                      const Tensor& weights) {
  const auto moved = [this](const Tensor& tensor) { return to_device(tensor, engine_.device); };
  const Tensor best = best_legal(model_.expectations(outputs.chooser), moved(batch.next_masks));
  const Tensor next = atoms_of(outputs.next, best, model_.atoms);
  const Tensor all = leaf(outputs.predictions);
  const Tensor taken = atoms_of(all, moved(batch.actions).to(at::kLong), model_.atoms);
  Tensor losses;
  if (model_.kind == ReturnModel::Kind::quantile) {
    losses = quantile_losses(taken, moved(batch.rewards).addcmul(moved(batch.discounts), next),
                             settings_.kappa);
  } else {
    const Tensor wanted =
        project(model_, next.softmax(1), moved(batch.rewards), moved(batch.discounts));
    losses = (wanted * (wanted.clamp_min(1e-30).log_() - taken.log_softmax(1))).sum(1);
  }
  const Tensor loss = (weights.defined() ? losses * moved(weights).squeeze(1) : losses).mean();
  const auto [value, prediction] =
      numbers_of<2>({loss, model_.expectations(taken.detach()).mean()});
  loss_ = {value, prediction, differentiate({loss}, {all})[0], losses.detach()};
  return loss_;
}

const TdLoss& QLoss::on_distributions_fused(const QOutputs& outputs, const Batch& batch,
                                            const Tensor& weights) {
  const std::int64_t rows = batch.size();
  const std::int64_t options = outputs.predictions.size(1) / model_.atoms;
  if (!loss_.gradient.defined() || loss_.gradient.sizes() != outputs.predictions.sizes()) {
    loss_ = {0, 0, host_matrix(rows, options * model_.atoms), host_matrix(rows, 1)};
  }
  const std::span<float> gradient = elements(loss_.gradient);
  const std::span<const float> chooser = elements(outputs.chooser);
  const std::span<const float> next = elements(outputs.next);
  const std::span<const float> predictions = elements(outputs.predictions);
  const Mask masks = mask_rows(batch.next_masks);
  std::ranges::fill(gradient, 0.0F);
  const float share = 1 / static_cast<float>(rows);
  float predicted_sum = 0;
  loss_.value = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto atoms_at = [&](auto all, int action) {
      return row_of(all, row * options + action, model_.atoms);
    };
    ratings_.assign(options, 0);
    model_.add_expectations(row_of(chooser, row, options * model_.atoms), ratings_);
    const int best = best_option(ratings_, part_of(masks, row * options, options));
    const auto taken = static_cast<int>(elements(batch.actions)[row]);
    const float weight = share * (weights.defined() ? elements(weights)[row] : 1);
    const float loss =
        row_loss_(atoms_at(predictions, taken), atoms_at(next, best), elements(batch.rewards)[row],
                  elements(batch.discounts)[row], weight, atoms_at(gradient, taken));
    elements(loss_.errors)[row] = loss;
    loss_.value += weight * loss;
    model_.add_expectations(atoms_at(predictions, taken), {&predicted_sum, 1});
  }
  loss_.prediction = share * predicted_sum;
  return loss_;
}

}  // namespace hone
