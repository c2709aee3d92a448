#pragma once

#include "agents/tensor/tensor.hpp"

namespace hone {

struct SquashedSample {
  Tensor actions;
  Tensor log_probabilities;  // a column; undefined for a deterministic actor
};

// Turns an actor's heads into actions between -1 and 1. Without `noise` the action is the tanh of
// the first head. With it, the heads are a mean and a log standard deviation, and
//   a = tanh(u),  u = mean + std · noise,  log π(a) = log N(u) - Σ log(1 - tanh² u)
// (Haarnoja et al. 2018, appendix C).
//
// The fused twin in losses/fused/squashed.cpp does not follow a change here.
SquashedSample squashed_sample(const Heads& heads, const Tensor& noise);

// That function with an explicit backward pass. A result is valid until its method is called again.
class Squash {
 public:
  virtual ~Squash() = default;

  virtual const SquashedSample& forward(const Heads& heads, const Tensor& noise) = 0;
  // The gradient for each head of the last `forward`, given a loss's gradient for its results.
  virtual const Heads& backward(const SquashedSample& gradient) = 0;
};

std::unique_ptr<Squash> make_autograd_squash();

}  // namespace hone
