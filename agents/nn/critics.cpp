#include "agents/nn/critics.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/autograd.hpp"
#include "agents/nn/policy_spec.hpp"
#include "core/statistics.hpp"

namespace hone {
namespace {

std::vector<NetworkSpec> numbered_copies(const NetworkSpec& spec, int count) {
  std::vector specs(count, spec);
  for (int i = 0; i < count; ++i) {
    specs[i].name += std::to_string(i);
  }
  return specs;
}

OptimizerSettings overridden(OptimizerSettings optimizer, const CriticSettings& settings) {
  optimizer.learning_rate = settings.learning_rate.value_or(optimizer.learning_rate);
  optimizer.weight_decay = settings.weight_decay.value_or(optimizer.weight_decay);
  return optimizer;
}

}  // namespace

void CriticSettings::declare(Settings& settings) {
  settings.add("tau", tau, "Share of the way that target networks move in an update")
      .above(0)
      .at_most(1);
  settings.add("n_critics", n_critics, "Critics, each with its own target")
      .between(1, most_critics);
  settings.add("critic_min_weight", min_weight, "λ in λ·min + (1 − λ)·max over the critics")
      .between(0, 1)
      .only_if([this] { return n_critics > 1; }, "several n_critics");
  settings.add("critic_learning_rate", learning_rate, "Where it differs from learning_rate")
      .above(0)
      .unset_as("auto");
  settings
      .add("critic_weight_decay", weight_decay, "The critics' L2 penalty, in place of weight_decay")
      .at_least(0)
      .unset_as("auto");
  pop_art.declare(settings);
}

Critics::Critics(const CriticSettings& settings, const NetworkSpec& spec,
                 const OptimizerSettings& optimizer, const Engine& engine)
    : settings_(settings),
      engine_(engine),
      networks_(numbered_copies(spec, settings.n_critics), overridden(optimizer, settings), engine,
                "the critics"),
      pop_art_(settings.pop_art, networks_),
      temporal_difference_(engine),
      combined_(host_matrix(0, 1)),
      appraisal_{0, host_matrix(0, spec.actions)} {
  for (int i = 0; i < settings.n_critics; ++i) {
    shares_.push_back(host_matrix(0, 1));
  }
}

void Critics::learn(const Batch& batch, const Future& future, double weight, Metrics& metrics) {
  values_.clear();
  for (const auto& target : networks_.target) {
    values_.push_back(target->infer({batch.next_obs, future.actions})[0]);
  }
  const Tensor targets = pop_art_.normalize(temporal_difference_.targets(
      batch, combine(0), pop_art_.units(), future.log_probabilities, future.temperature));

  double total = 0;
  errors_.clear();
  for (const auto& critic : networks_.online) {
    const Tensor& predictions = critic->forward({batch.obs, batch.actions})[0];
    const TdLoss& loss = temporal_difference_.loss(predictions, {}, targets, TdLossKind::squared,
                                                   weight, batch.weights);
    errors_.add(loss, batch);
    critic->backward(loss.gradient);
    total += loss.value;
    metrics.add("train/q_mean", pop_art_.units().scale * loss.prediction + pop_art_.units().shift);
  }
  if (!std::isfinite(total)) {
    throw NumericError("the critic loss is NaN or infinite");
  }
  metrics.add("train/critic_loss", total);
  metrics.add("train/critic_grad_norm", networks_.optimizer.step());
}

const Critics::Appraisal& Critics::appraise(const Tensor& obs, const Tensor& actions, int count) {
  values_.clear();
  for (int i = 0; i < count; ++i) {
    values_.push_back(networks_.online[i]->forward({obs, actions})[0]);
  }
  const auto [scale, shift] = pop_art_.units();
  const Tensor combined = to_host(combine(-scale / static_cast<double>(obs.size(0))));
  appraisal_.mean_value = scale * moments_of(elements(combined)).mean + shift;

  Tensor& sum = appraisal_.action_gradient;
  sum = networks_.online[0]->input_gradient(shares_[0]);
  for (int i = 1; i < count; ++i) {
    accumulate(sum, networks_.online[i]->input_gradient(shares_[i]), engine_);
  }
  return appraisal_;
}

// Combines `values_`. Given a loss's `slope` for each combined value, it also fills `shares_`.
const Tensor& Critics::combine(double slope) {
  const double weight = settings_.min_weight;
  if (!engine_.fused()) {
    const Tensor all = leaf(at::cat(values_, 1));
    const Tensor mixed = weight * all.amin(1, true) + (1 - weight) * all.amax(1, true);
    if (slope != 0) {
      shares_ = differentiate({slope * mixed.sum()}, {all})[0].split(1, 1);
    }
    combined_ = mixed.detach();
    return combined_;
  }
  const std::int64_t rows = values_[0].size(0);
  std::array<const float*, most_critics> columns{};
  std::array<float*, most_critics> shares{};
  for (std::size_t i = 0; i < values_.size(); ++i) {
    set_rows(shares_[i], rows);
    columns[i] = elements(values_[i]).data();
    shares[i] = elements(shares_[i]).data();
    std::fill_n(shares[i], rows, 0.0F);
  }
  set_rows(combined_, rows);
  const std::span<float> combined = elements(combined_);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::size_t lowest = 0;
    std::size_t highest = 0;
    for (std::size_t i = 1; i < values_.size(); ++i) {
      lowest = columns[i][row] < columns[lowest][row] ? i : lowest;
      highest = columns[i][row] > columns[highest][row] ? i : highest;
    }
    combined[row] =
        static_cast<float>(weight * columns[lowest][row] + (1 - weight) * columns[highest][row]);
    shares[lowest][row] += static_cast<float>(slope * weight);
    shares[highest][row] += static_cast<float>(slope * (1 - weight));
  }
  return combined_;
}

void Critics::describe(PolicySpec& spec) const {
  spec.critics = networks_.specs;
  spec.min_weight = settings_.min_weight;
  spec.value_scale = pop_art_.units().scale;
  spec.value_shift = pop_art_.units().shift;
}

void Critics::adopt(const PolicySpec& spec) {
  networks_.update_targets(1);
  pop_art_.assume({spec.value_scale, spec.value_shift});
}

void Critics::archive(const Archive& archive) {
  networks_.archive(archive);
  pop_art_.archive(archive.part("pop_art"));
}

}  // namespace hone
