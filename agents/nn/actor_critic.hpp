#pragma once

#include "agents/losses/policy_gradient.hpp"
#include "agents/nn/network.hpp"
#include "agents/nn/network_policy.hpp"

namespace hone {

struct ActorCriticSettings {
  Architecture architecture;
  bool ortho_init = true;
  double log_std_init = 0;

  void declare(Settings& settings);
};

// The model of PPO, A2C and A3C: an actor, a critic of states and, for boxes, a log standard
// deviation, all in one set of parameters. Observations come encoded.
class ActorCritic {
 public:
  ActorCritic(const ActorCriticSettings& settings, int observation_width, const Space& action,
              const Engine& engine);

  void initialize(std::uint64_t run_seed);

  // Samples a row of `actions` for each row of `obs`.
  void sample(const Tensor& obs, Mask masks, Rng& rng, std::span<float> actions,
              std::span<float> log_probabilities);
  void estimate_values(std::span<const float> obs, std::span<float> values);

  // Throws NumericError if the loss is not finite.
  const PolicyGradientLoss& loss(const Samples& batch, const Objective& objective);
  // Adds the gradient of the loss that was just computed to the parameters' gradient.
  void backward(const PolicyGradientLoss& loss);

  // Logs the parts of a loss under Stable-Baselines3's tags, the policy's under `policy_tag`.
  static void log(const PolicyGradientLoss& loss, std::string_view policy_tag, Metrics& metrics);
  void log_spread(Metrics& metrics) const;

  const PolicySpec& description() const { return spec_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }
  // `reward_unit` is the environment's reward for a reward of 1 as the critic knows it.
  std::unique_ptr<Policy> policy(const ObservationEncoder& encoder, double gamma,
                                 double reward_unit) const;

 private:
  ActorCriticSettings settings_;
  std::unique_ptr<Distribution> distribution_;
  PolicySpec spec_;
  Parameters parameters_;
  std::unique_ptr<Network> actor_;
  std::unique_ptr<Network> critic_;
  Tensor log_std_;
  Tensor log_std_gradient_;
  PolicyGradient loss_;
  Tensor chunk_;
};

}  // namespace hone
