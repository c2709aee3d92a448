#include "agents/distillation.hpp"

#include <ATen/TensorOperators.h>

#include <hone/core/error.hpp>

#include "agents/nn/initialize.hpp"
#include "core/statistics.hpp"

namespace hone {

void DistillationSettings::declare(Settings& settings) {
  const auto is_on = [this] { return rnd; };
  settings.add("rnd", rnd, "Reward novelty, by random network distillation");
  settings.add("rnd_coef", rnd_coef, "Weight of intrinsic advantages, where the task's have 1")
      .at_least(0)
      .only_if(is_on, "rnd=true");
  settings.add("rnd_gamma", rnd_gamma, "Discount of intrinsic rewards")
      .at_least(0)
      .below(1)
      .only_if(is_on, "rnd=true");
  settings.add("rnd_features", rnd_features, "Outputs of the random network")
      .between(1, widest_layer)
      .only_if(is_on, "rnd=true");
  settings.add("rnd_learning_rate", rnd_learning_rate, "Adam's step size for its predictor")
      .above(0)
      .only_if(is_on, "rnd=true");
}

Distillation::Distillation(const DistillationSettings& settings, const Architecture& architecture,
                           const ObservationEncoder& encoder, int envs, const Engine& engine,
                           std::uint64_t seed)
    : settings_(settings),
      spec_(architecture.actor("novelty", encoder, {settings.rnd_features})),
      fixed_parameters_(ParameterLayout().add(spec_), engine),
      learned_parameters_(fixed_parameters_.layout(), engine),
      fixed_(make_network(spec_, fixed_parameters_)),
      predictor_(make_network(spec_, learned_parameters_)),
      optimizer_({.learning_rate = settings.rnd_learning_rate}, learned_parameters_,
                 "the novelty predictor"),
      running_returns_(envs),
      next_obs_(host_matrix(0, encoder.width())) {
  if (spec_.embedding_size == 0) {
    whitener_.emplace(Space::uniform_box(-INFINITY, INFINITY, {encoder.width()}),
                      EncoderSettings{.norm_obs = true, .clip_obs = 5});
  }
  Rng rng(derive_seed(seed, {.purpose = Purpose::weights, .index = 1}));
  initialize_orthogonal(fixed_parameters_, spec_, rng, 1);
  initialize_orthogonal(learned_parameters_, spec_, rng, 1);
}

void Distillation::reward(Rollout& rollout, double gae_lambda, Metrics& metrics) {
  if (whitener_) {
    rollout.for_each_chunk([&](std::span<const int> rows) {
      rollout.read_next_obs(rows, next_obs_);
      whitener_->observe(elements(next_obs_));
    });
    whitener_->moments().pool(*learned_parameters_.engine().team);
  }
  // A step earns the novelty of what it leads to.
  rewards_.resize(rollout.size());
  const std::span<float> rewards = rewards_;
  rollout.for_each_chunk([&](std::span<const int> rows) {
    const Inputs inputs{read_whitened(rollout, rows)};
    const Tensor errors = predictor_->infer(inputs)[0] - fixed_->infer(inputs)[0];
    const Tensor novelty = to_host(errors.square().mean(1));
    std::ranges::copy(elements(novelty), rewards.begin() + rows[0]);
  });
  metrics.add("rollout/novelty", moments_of(rewards).mean);
  scale_rewards(rewards);
  const std::span<const float> values = rollout.intrinsic_values;
  const std::span<float> returns = elements(rollout.intrinsic_returns);
  estimate_advantages({rewards, values, values.last(rollout.envs)}, settings_.rnd_gamma, gae_lambda,
                      returns);
  const std::span<float> advantages = elements(rollout.advantages);
  for (std::size_t row = 0; row < returns.size(); ++row) {
    advantages[row] += static_cast<float>(settings_.rnd_coef) * returns[row];
    returns[row] += values[row];
  }
}

// By the standard deviation of a running discounted sum of them.
void Distillation::scale_rewards(std::span<float> rewards) {
  const std::size_t envs = running_returns_.size();
  for (std::size_t row = 0; row < rewards.size(); ++row) {
    float& running = running_returns_[row % envs];
    running = static_cast<float>(settings_.rnd_gamma) * running + rewards[row];
    return_moments_.add({&running, 1});
  }
  return_moments_.pool(*learned_parameters_.engine().team);
  for (float& reward : rewards) {
    reward *= static_cast<float>(return_moments_.scale(0));
  }
}

Tensor Distillation::read_whitened(const Rollout& rollout, std::span<const int> rows) {
  rollout.read_next_obs(rows, next_obs_);
  if (whitener_) {
    whitener_->encode(elements(next_obs_), elements(next_obs_));
  }
  return to_device(next_obs_, learned_parameters_.engine().device);
}

void Distillation::learn(const Rollout& rollout, std::span<const int> rows, Metrics& metrics) {
  const Inputs inputs{read_whitened(rollout, rows)};
  const Tensor errors = predictor_->forward(inputs)[0] - fixed_->infer(inputs)[0];
  metrics.add("train/rnd_loss", errors.square().mean().item<double>());
  predictor_->backward(errors * (2 / static_cast<double>(errors.numel())));
  optimizer_.step();
}

void Distillation::archive(const Archive& archive) {
  fixed_parameters_.archive(archive.part("fixed"));
  learned_parameters_.archive(archive.part("predictor"));
  optimizer_.archive(archive.part("optimizer"));
  if (whitener_) {
    whitener_->archive(archive.part("whitener"));
  }
  return_moments_.archive(archive.part("returns"));
  archive.array<float>("running_returns", running_returns_);
}

}  // namespace hone
