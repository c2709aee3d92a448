#pragma once

// Soft actor-critic with a learned temperature (Haarnoja et al. 2018, "Soft actor-critic algorithms
// and applications").

#include <hone/core/agent.hpp>

#include "agents/nn/action_value_model.hpp"

namespace hone {

struct SacSettings {
  std::optional<double> ent_coef;
  double ent_coef_init = 1;
  std::optional<double> target_entropy;
  int target_update_interval = 1;
  ActionValueSettings model{.architecture = {{256, 256}, Activation::relu}};

  void declare(Settings& settings);
};

class Sac final : public Agent {
 public:
  Sac(const SacSettings& settings, const EnvFactory& env, std::uint64_t seed,
      const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override { return model_.policy(); }
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override { model_.init_from(saved); }
  Backend backend() const override { return model_.engine.backend; }

  // One gradient step of the temperature, the critics and the actor.
  void learn(const Batch& batch, const NormalNoise& noise, Progress& progress);
  ActionValueModel& model() { return model_; }

 private:
  double tune_temperature(double entropy, Metrics& metrics);

  SacSettings settings_;
  ActionValueModel model_;
  // One number, which stays on the CPU.
  Parameters log_temperature_;
  Optimizer temperature_optimizer_;
};

}  // namespace hone
