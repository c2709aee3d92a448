#pragma once

#include "agents/algorithms/on_policy.hpp"
#include "agents/kernels/matrix.hpp"
#include "agents/models/actor_critic.hpp"

namespace hone {

// The policy gradient of a large minibatch on the fused backend. The loss is a mean over samples,
// so each block of a few hundred is gathered and goes forwards, through the loss and backwards
// while it is in the cache. Threads share the blocks, whose gradients add up in a fixed order.
class BlockwiseGradient {
 public:
  // `model` must outlive it.
  BlockwiseGradient(ActorCritic& model, PolicyGradientSettings settings, const SampleShape& shape);

  // Whether a minibatch of this many sequences is worth cutting into blocks.
  bool serves(std::size_t sequences) const;
  // Adds the loss's gradient to the model's. The terms are valid until the next call.
  const PolicyGradientTerms& add(const Rollout& rollout, std::span<const int> sequences,
                                 const Tensor& clip_range = {});

 private:
  // What one thread works with.
  struct Replica {
    std::unique_ptr<ActorCritic> model;
    // Of the parameters that it has copied.
    std::uint64_t version = 0;
    PolicyGradientLoss loss;
    Samples batch;
  };

  Replica& replica();
  void pool_advantages(const Rollout& rollout, std::span<const int> sequences);

  ActorCritic& model_;
  PolicyGradientSettings settings_;
  SampleShape shape_;
  // Sequences in a block.
  int block_size_;
  std::vector<std::optional<Replica>> replicas_;
  // Undefined unless advantages are standardised.
  Tensor pooled_advantages_;
  // The gradient, and after it the terms.
  kernels::Buffer sums_;
  kernels::Buffer parts_;
  PolicyGradientTerms terms_;
};

}  // namespace hone
