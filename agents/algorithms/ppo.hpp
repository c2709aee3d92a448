#pragma once

// Proximal policy optimisation (Schulman et al. 2017).

#include <hone/core/agent.hpp>

#include "agents/algorithms/blockwise_gradient.hpp"
#include "agents/buffers/shuffler.hpp"
#include "agents/collect/rollout_collector.hpp"
#include "agents/models/rnd.hpp"

namespace hone {

struct PpoSettings {
  RolloutSettings rollout;
  int batch_size = 64;
  int n_epochs = 10;
  std::optional<double> clip_range = 0.2;
  Schedule clip_schedule;
  PolicyGradientSettings loss{.normalize_advantage = true};
  std::optional<double> target_kl;
  ActorCriticSettings model;
  OptimizerSettings optimizer{.max_grad_norm = 0.5, .adam_eps = 1e-5};
  int sequence_length = 0;
  RndSettings rnd;

  void declare(Settings& settings);
};

class Ppo final : public Agent {
 public:
  using Shuffle = std::function<void(std::span<int>)>;

  Ppo(const PpoSettings& settings, const EnvFactory& env, std::uint64_t seed,
      const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return model_.engine().backend; }

  // The learning half of a round. `shuffle` orders the rollout's sequences for each epoch.
  void learn(const Rollout& rollout, const Shuffle& shuffle, Progress& progress);
  ActorCritic& model() { return model_; }

 private:
  bool update(const Rollout& rollout, std::span<const int> sequences);
  void log_loss(const PolicyGradientTerms& loss);

  PpoSettings settings_;
  RolloutCollector collector_;
  ActorCritic model_;
  PolicyGradientLoss clipped_surrogate_;
  BlockwiseGradient blockwise_;
  Optimizer optimizer_;
  std::optional<Rnd> rnd_;
  UpdateMetrics metrics_;
  Tensor clip_range_;  // a scalar
  Rng rng_;
  Shuffler shuffle_;
  std::vector<int> order_;
  std::vector<int> rnd_rows_;
  Samples minibatch_;
  AdvantagePool pool_;
  // An update is two calls, since target_kl decides between them.
  DeviceCall finding_gradient_;
  DeviceCall stepping_;
  Downloads approx_kl_;
};

}  // namespace hone
