#pragma once

// Deep Q-learning (Mnih et al. 2015), and with double_q its double form (van Hasselt et al. 2016).

#include <hone/core/agent.hpp>

#include "agents/buffers/replay_collector.hpp"
#include "agents/exploration.hpp"
#include "agents/losses/temporal_difference.hpp"
#include "agents/nn/policy_spec.hpp"
#include "agents/nn/trainable.hpp"

namespace hone {

struct DqnSettings {
  bool double_q = false;
  ReplaySettings replay{.batch_size = 32, .train_freq = 4};
  EpsilonSchedule epsilon;
  std::int64_t target_update_interval = 10'000;
  double tau = 1;
  TdLossKind loss = TdLossKind::huber;
  Architecture architecture{.activation = Activation::relu};
  OptimizerSettings optimizer{.learning_rate = 1e-4, .max_grad_norm = 10};

  void declare(Settings& settings);
};

class Dqn final : public Agent {
 public:
  Dqn(const DqnSettings& settings, const EnvFactory& env, std::uint64_t seed,
      const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return q_.parameters.engine().backend; }

  // One gradient step.
  void learn(const Batch& batch, Progress& progress);
  Trainable& q() { return q_; }

 private:
  PolicySpec description() const;
  void choose(double epsilon, std::span<float> actions);

  DqnSettings settings_;
  Space action_space_;
  ReplayCollector collector_;
  Trainable q_;
  TemporalDifference temporal_difference_;
};

}  // namespace hone
