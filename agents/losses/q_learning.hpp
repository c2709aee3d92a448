#pragma once

#include "agents/buffers/replay_buffer.hpp"
#include "agents/distributions/return_distribution.hpp"
#include "agents/losses/td_terms.hpp"

namespace hone {

enum class TdLossKind : std::uint8_t { huber, squared };

struct QLearningSettings {
  ReturnDistribution returns;
  // Where the network gives the return's mean.
  TdLossKind kind = TdLossKind::huber;
  // For quantiles: where their Huber loss turns linear.
  double kappa = 1;
};

struct QLearningData {
  // For the next observations: the target network's heads, and those that select the action.
  const Heads& next_q;
  const Heads& selector;
  const Batch& batch;
};

// The loss of the DQN family, summed over the heads. A row's error is its temporal-difference
// error, or for a distribution its loss. The fused twin in fused/q_learning.cpp does not follow a
// change to the definition.
TdTerms q_learning_loss(const Heads& q, const QLearningData& data,
                        const QLearningSettings& settings);
using QLearningLoss = Loss<Heads, QLearningData, TdTerms>;

// A column of weights for each head. Undefined where all rows count alike.
inline const Tensor& row_weights(const Batch& batch) {
  return batch.head_weights.defined() ? batch.head_weights : batch.weights;
}

// The probabilities of reward + discount * support, shared out between the nearest two atoms
// (Bellemare et al. 2017, algorithm 1).
Tensor project(const ReturnDistribution& returns, const Tensor& probabilities,
               const Tensor& rewards, const Tensor& discounts);

// For each row, the quantile Huber loss (Dabney et al. 2018, equation 10) over kappa: the sum over
// `quantiles` of the mean over `targets`.
Tensor quantile_losses(const Tensor& quantiles, const Tensor& targets, double kappa);

}  // namespace hone
