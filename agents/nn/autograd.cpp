#include "agents/nn/autograd.hpp"

#include <torch/csrc/autograd/autograd.h>

namespace hone {

// The header behind this is slow to compile, so no other file includes it.
std::vector<Tensor> differentiate(const std::vector<Tensor>& outputs,
                                  const std::vector<Tensor>& leaves,
                                  const std::vector<Tensor>& weights) {
  return torch::autograd::grad(outputs, leaves, weights);
}

}  // namespace hone
