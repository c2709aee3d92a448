#include "agents/losses/alphazero.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/softplus.h>

#include "agents/distributions/categorical.hpp"

namespace hone {

// The fused twin in fused/alphazero.cpp does not follow a change here.
AlphaZeroTerms alphazero_loss(const Heads& heads, const SelfPlayTargets& targets,
                              const AlphaZeroLossSettings& settings) {
  const Tensor& logits = heads[0];
  const Tensor& raw_value = heads[1];
  require_shape(
      logits.sizes() == targets.policies.sizes() && raw_value.sizes() == targets.values.sizes(),
      "heads");
  const Tensor log_p =
      logits.masked_fill(targets.masks == 0, illegal_log_probability).log_softmax(1);
  const Tensor policy_loss = -(targets.policies * log_p).sum(1).mean();
  const Tensor value_loss = (at::softplus(2 * raw_value) - (1 + targets.values) * raw_value).mean();
  return {policy_loss + settings.vf_coef * value_loss, policy_loss, value_loss};
}

}  // namespace hone
