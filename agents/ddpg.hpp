#pragma once

// Deep deterministic policy gradient (Lillicrap et al. 2016). TD3 (Fujimoto et al. 2018) is the
// same with two critics, a delayed actor and smoothed targets.

#include <hone/core/agent.hpp>

#include "agents/exploration.hpp"
#include "agents/nn/action_value_model.hpp"

namespace hone {

struct DdpgSettings {
  ActionNoiseSettings noise;
  int policy_delay = 1;
  double target_policy_noise = 0;
  double target_noise_clip = 0.5;
  ActionValueSettings model{.architecture = {{400, 300}, Activation::relu},
                            .critics = {.n_critics = 1},
                            .optimizer = {.learning_rate = 1e-3}};

  static DdpgSettings td3();
  void declare(Settings& settings);
};

class Ddpg final : public Agent {
 public:
  Ddpg(const DdpgSettings& settings, const EnvFactory& env, std::uint64_t seed,
       const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override { return model_.policy(); }
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override { model_.init_from(saved); }
  Backend backend() const override { return model_.engine.backend; }

  // One gradient step of the critics and, where it is due, of the actor.
  void learn(const Batch& batch, const NormalNoise& noise, Progress& progress);
  ActionValueModel& model() { return model_; }

 private:
  DdpgSettings settings_;
  ActionValueModel model_;
  ActionNoise exploration_;
};

}  // namespace hone
