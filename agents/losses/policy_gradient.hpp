#pragma once

#include <optional>
#include <vector>

#include "agents/buffers/rollout.hpp"
#include "agents/losses/distribution.hpp"

namespace hone {

struct Objective {
  // PPO's clipped ratio (Schulman et al. 2017) where set, else the plain policy gradient.
  std::optional<double> clip_range;
  // Keeps a value within this of the one that was predicted when the sample was collected.
  std::optional<double> clip_range_vf;
  double ent_coef = 0;
  double vf_coef = 0.5;
  bool normalize_advantage = false;
  // Not a setting: what advantages are standardised by, where a batch is one part of several.
  struct Spread {
    double mean = 0;
    double deviation = 1;
  };
  std::optional<Spread> whole_batch;

  // Declares all but the two ranges, which only PPO has.
  void declare(Settings& settings);
};

// Of advantages with these moments, as PyTorch estimates it.
Objective::Spread advantage_spread(const Moments& moments, int rows);

// What the networks say of a minibatch, or a loss's gradient for that.
struct Predictions {
  Tensor head;
  Tensor log_std;  // undefined for choices
  Tensor values;
};

struct PolicyGradientLoss {
  // policy + vf_coef * value - ent_coef * entropy
  double total = 0;
  double policy = 0;
  double value = 0;
  double entropy = 0;
  // The mean of ratio - 1 - log ratio, an estimate of the KL divergence that is never negative.
  double approx_kl = 0;
  double clip_fraction = 0;
  Predictions gradient;
};

// The loss of PPO, A2C and A3C. It holds only scratch memory.
class PolicyGradient {
 public:
  PolicyGradient(const Space& action, const Engine& engine);

  // The result stays valid until the next call.
  const PolicyGradientLoss& operator()(const Predictions& predictions, const Samples& batch,
                                       const Objective& objective);

 private:
  void by_autograd(const Predictions& predictions, const Samples& batch,
                   const Objective& objective);
  void policy_by_hand(const Predictions& predictions, const Samples& batch,
                      const Objective& objective);
  void value_by_hand(const Tensor& predicted, const Samples& batch, const Objective& objective);

  Engine engine_;
  std::unique_ptr<Distribution> distribution_;
  PolicyGradientLoss loss_;
  std::vector<float> log_probabilities_;
  std::vector<float> weights_;
};

}  // namespace hone
