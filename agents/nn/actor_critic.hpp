#pragma once

#include "agents/losses/policy_gradient.hpp"
#include "agents/losses/temporal_difference.hpp"
#include "agents/nn/architecture.hpp"
#include "agents/nn/network_policy.hpp"
#include "agents/nn/sde.hpp"

namespace hone {

struct ActorCriticSettings {
  Architecture architecture;
  bool ortho_init = true;
  double log_std_init = 0;
  Recurrence recurrent = Recurrence::none;
  int recurrent_size = 256;
  SdeSettings sde;
  // Not a setting: the critic has a second head, for intrinsic returns.
  bool intrinsic = false;

  void declare(Settings& settings);
  // Of the actor's memory, and of the critic's.
  int state_size() const;
};

// The model of PPO, A2C and A3C: an actor, a critic of states and, for boxes, a log standard
// deviation, all in one set of parameters. Observations come encoded, and `memory` is undefined
// where the model has none.
class ActorCritic {
 public:
  ActorCritic(const ActorCriticSettings& settings, const ObservationEncoder& encoder,
              const EnvSpec& env, const Compute& compute);

  void initialize(std::uint64_t run_seed);
  void require_room_for(std::int64_t batch_size) const;

  // Comes before a rollout's first `sample`.
  void start_rollout();
  struct Drawn {
    std::span<float> actions;
    std::span<float> log_probabilities;
  };
  // Samples a row of actions for each row of `obs`, and advances the actor's memory.
  void sample(const Tensor& obs, const Tensor& memory, Mask masks, Rng& rng, const Drawn& drawn);
  // The critic's heads on the host, and last its new memory. Valid until the next call.
  const Heads& appraise(const Tensor& obs, const Tensor& memory);

  // Throws NumericError if the loss is not finite.
  const PolicyGradientLoss& loss(const Samples& batch, Objective objective);
  // Adds the gradient of the loss that was just computed to the parameters' gradient.
  void backward(const PolicyGradientLoss& loss);

  // Logs the parts of that loss under Stable-Baselines3's tags, the policy's under `policy_tag`.
  void log(const PolicyGradientLoss& loss, std::string_view policy_tag, Metrics& metrics) const;
  void log_spread(Metrics& metrics) const;

  const PolicySpec& description() const { return spec_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }
  // `reward_unit` is the environment's reward for a reward of 1 as the critic knows it.
  std::unique_ptr<Policy> policy(const ObservationEncoder& encoder, double gamma,
                                 double reward_unit) const;

 private:
  const PolicyGradientLoss& loss_on_device(const Samples& batch, const Objective& objective);

  ActorCriticSettings settings_;
  std::unique_ptr<Distribution> distribution_;
  PolicySpec spec_;
  Parameters parameters_;
  std::unique_ptr<Network> actor_;
  std::unique_ptr<Network> critic_;
  // Undefined for choices. Under state-dependent noise it is the actor's own, and has no gradient
  // here.
  Tensor log_std_;
  Tensor log_std_gradient_;
  std::optional<SdeNoise> sde_noise_;
  PolicyGradient loss_;
  TemporalDifference intrinsic_critic_;
  const TdLoss* intrinsic_loss_ = nullptr;
  Heads appraised_;
};

}  // namespace hone
