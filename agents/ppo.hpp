#pragma once

// Proximal policy optimisation (Schulman et al. 2017).

#include <functional>
#include <hone/core/agent.hpp>

#include "agents/buffers/rollout_collector.hpp"
#include "agents/distillation.hpp"
#include "agents/nn/optimizer.hpp"

namespace hone {

struct PpoSettings {
  RolloutSettings rollout;
  int batch_size = 64;
  int n_epochs = 10;
  Objective objective{.clip_range = 0.2, .normalize_advantage = true};
  Schedule clip_schedule;
  std::optional<double> target_kl;
  ActorCriticSettings model;
  OptimizerSettings optimizer{.max_grad_norm = 0.5, .adam_eps = 1e-5};
  int sequence_length = 0;
  DistillationSettings distillation;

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
  Backend backend() const override { return model_.parameters().engine().backend; }

  // The learning half of a round. `shuffle` orders the rollout's sequences for each epoch.
  void learn(const Rollout& rollout, const Shuffle& shuffle, Progress& progress);
  ActorCritic& model() { return model_; }

 private:
  bool learn_from_minibatch(const Objective& objective, Progress& progress);

  PpoSettings settings_;
  RolloutCollector collector_;
  ActorCritic model_;
  Optimizer optimizer_;
  std::optional<Distillation> distillation_;
  Rng rng_;
  std::vector<int> order_;
  Samples minibatch_;
};

}  // namespace hone
