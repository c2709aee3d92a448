#pragma once

// What PPO, A2C and A3C share.

#include "agents/losses/fused/twins.hpp"
#include "agents/tensor/device_call.hpp"
#include "agents/tensor/update_metrics.hpp"

namespace hone {

// The loss for a model's actions and backend.
PolicyGradientLoss policy_gradient_for(PolicyGradientSettings settings, const Space& action,
                                       const Engine& engine);

// Fills `Samples::pooled_advantages`, given the moments of this rank's rows.
void write_pooled(const Moments& own, int rows, Team& team, const Tensor& pooled_advantages);

// Gives advantages that are to be standardised the statistics of all ranks' parts of a minibatch.
class AdvantagePool {
 public:
  AdvantagePool(const PolicyGradientSettings& settings, Team& team);

  // Returns `minibatch`, whose statistics are valid until the next call.
  Samples& operator()(Samples& minibatch) const;

 private:
  Team* team_;
  // Undefined where there is nothing to pool.
  Tensor pooled_advantages_;
};

// Requires the terms to be finite, and logs them under Stable-Baselines3's tags. The policy loss
// gets `policy_tag`.
void log_terms(const PolicyGradientTerms& loss, std::string_view policy_tag,
               UpdateMetrics& metrics);

}  // namespace hone
