#include "agents/nn/autograd.hpp"

#include <torch/csrc/autograd/autograd.h>

namespace hone {

// The header behind this is slow to compile, so no other file includes it.
std::vector<Tensor> differentiate(const std::vector<Tensor>& outputs,
                                  const std::vector<Tensor>& leaves,
                                  const std::vector<Tensor>& weights) {
  return torch::autograd::grad(outputs, leaves, weights);
}

void Learnables::accumulate(const std::vector<Tensor>& outputs,
                            const std::vector<Tensor>& weights) const {
  const std::vector<Tensor> found =
      torch::autograd::grad(outputs, leaves, weights, false, false, true);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined()) {
      gradients[i].add_(found[i]);
    }
  }
}

}  // namespace hone
