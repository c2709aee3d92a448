#pragma once

// Deep Q-learning (Mnih et al. 2015), with the parts that Rainbow combines (Hessel et al. 2018),
// quantile regression (Dabney et al. 2018) and bootstrapped heads (Osband et al. 2016).

#include <hone/core/agent.hpp>

#include "agents/algorithms/dqn_settings.hpp"
#include "agents/optim/trainable.hpp"
#include "agents/policy/policy_spec.hpp"
#include "agents/policy/prior_network.hpp"
#include "agents/tensor/device_call.hpp"

namespace hone {

class Dqn final : public Agent {
 public:
  Dqn(const DqnSettings& settings, const EnvFactory& env, std::uint64_t seed,
      const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return q_.parameters.engine().backend; }

  // One gradient step on a batch that is on the device, under the rules of `DeviceCall`. Returns
  // the size of each row's error, as `TdTerms` has it.
  Tensor update(const Batch& batch);
  UpdateMetrics& metrics() { return metrics_; }
  Trainable& q() { return q_; }

 private:
  void choose(double epsilon, std::span<float> actions);
  const Heads& infer_heads();
  void draw_noise(Batch& batch);
  void pick_heads(const VecStep& step);
  void weigh_heads(Batch& batch) const;

  DqnSettings settings_;
  std::uint64_t seed_;
  ReplayCollector collector_;
  PolicySpec spec_;
  Trainable q_;
  Parameters prior_parameters_;
  std::optional<PriorNetwork> prior_;
  QLearningLoss q_learning_;
  UpdateMetrics metrics_;
  DeviceCall acting_;
  DeviceCall updating_;
  // For the noise within updates.
  Rng rng_;
  // The head that each environment's episode follows.
  std::vector<int> heads_;

  std::vector<float> action_values_;
  Tensor acting_noise_;
  Downloads outputs_;
};

// Whether a head learns from a transition. It is a hash, so nothing is stored.
bool is_in_bootstrap(std::uint64_t seed, std::int64_t transition, int head, double probability);

}  // namespace hone
