#pragma once

#include "agents/nn/network.hpp"

namespace hone {

struct RecurrentOutput {
  Tensor features;
  // After a single step. Undefined after more.
  Tensor state;
};

// Runs an LSTM or a GRU over `x`, with the state and the episode starts of `inputs`. `weights` are
// in the order of torch.nn.LSTM.
RecurrentOutput run_recurrent(Recurrence kind, const Heads& weights, const Tensor& x,
                              const Inputs& inputs);

}  // namespace hone
