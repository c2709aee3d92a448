#pragma once

// What PPO, A2C and A3C share.

#include "agents/losses/fused/twins.hpp"
#include "agents/tensor/transfer.hpp"
#include "agents/tensor/update_metrics.hpp"

namespace hone {

// The loss for a model's actions and backend.
PolicyGradientLoss policy_gradient_for(PolicyGradientSettings settings, const Space& action,
                                       const Engine& engine);

// Fills `Samples::pooled_advantages`, given the moments of this rank's rows.
void write_pooled(const Moments& own, int rows, Team& team, const Tensor& pooled_advantages);

// Readies minibatches for an update. Advantages that are to be standardised get the statistics of
// all ranks' parts, and all goes to the device in one upload.
class MinibatchLoader {
 public:
  MinibatchLoader(const PolicyGradientSettings& settings, const Engine& engine);

  // The result is valid until the next call.
  const Samples& operator()(Samples& minibatch);

 private:
  Team* team_;
  // Undefined where there is nothing to pool.
  Tensor pooled_advantages_;
  Uploader<Samples> upload_;
};

// Requires the terms to be finite, and logs them under Stable-Baselines3's tags. The policy loss
// gets `policy_tag`.
void log_terms(const PolicyGradientTerms& loss, std::string_view policy_tag,
               UpdateMetrics& metrics);

}  // namespace hone
