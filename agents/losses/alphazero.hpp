#pragma once

#include "agents/buffers/game_buffer.hpp"
#include "agents/losses/loss.hpp"

namespace hone {

struct AlphaZeroLossSettings {
  double vf_coef = 1;
};

struct AlphaZeroTerms {
  // `policy_loss` + vf_coef * `value_loss`
  Tensor value;
  Tensor policy_loss;
  Tensor value_loss;
};

// AlphaZero's loss (Silver et al. 2018): the cross-entropy from the search's policy to the
// network's, over the legal moves, and a loss on the value. That one is a cross-entropy too, on the
// chance (1 + value) / 2, which keeps a wrong tanh from saturating. `heads` are the logits, and the
// value before its tanh.
//
// The fused twin in fused/alphazero.cpp does not follow a change to the definition.
AlphaZeroTerms alphazero_loss(const Heads& heads, const SelfPlayTargets& targets,
                              const AlphaZeroLossSettings& settings);
using AlphaZeroLoss = Loss<Heads, SelfPlayTargets, AlphaZeroTerms>;

}  // namespace hone
