#pragma once

// Behavioural cloning: supervised learning of a policy from demonstrations (Pomerleau 1989).

#include <hone/core/agent.hpp>

#include "agents/distributions/action_scaling.hpp"
#include "agents/losses/cloning.hpp"
#include "agents/models/architecture.hpp"
#include "agents/nn/network.hpp"
#include "agents/optim/optimizer.hpp"
#include "agents/policy/policy_spec.hpp"
#include "agents/tensor/device_call.hpp"

namespace hone {

struct BcSettings {
  std::vector<std::string> data;
  double validation_fraction = 0.1;
  int batch_size = 32;
  int gradient_steps = 25;
  double ent_coef = 0;
  EncoderSettings encoder;
  Architecture architecture;
  ActionScaling scale_actions = ActionScaling::automatic;
  OptimizerSettings optimizer{.learning_rate = 3e-3, .schedule = {Schedule::Shape::linear}};

  void declare(Settings& settings);
};

// Its policy is the actor of PPO, without a critic. It never steps an environment, and counts each
// recorded step that it learns from as a step of the budget.
class Bc final : public Agent {
 public:
  Bc(const BcSettings& settings, const EnvFactory& env, std::uint64_t seed, const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return parameters_.engine().backend; }

 private:
  void update(const Examples& batch);
  double validation_loss();

  BcSettings settings_;
  // Empty unless the environment has several.
  std::string role_;
  ObservationEncoder encoder_;
  PolicySpec spec_;
  DemonstrationBuffer demonstrations_;
  Parameters parameters_;
  std::unique_ptr<Network> actor_;
  // Both are undefined for choices.
  Tensor log_std_;
  Tensor log_std_gradient_;
  // What the loss takes: the actor's head, and `log_std_`.
  Heads outputs_;
  CloningLoss cloning_;
  Optimizer optimizer_;
  UpdateMetrics metrics_;
  DeviceCall updating_;
  DeviceCall scoring_;
  Downloads score_;
};

}  // namespace hone
