#pragma once

#include <vector>

#include "agents/nn/tensor.hpp"

namespace hone {

// The same numbers as `tensor`, as a starting point for autograd.
inline Tensor leaf(const Tensor& tensor) {
  return tensor.detach().requires_grad_();
}

// The gradient of the sum of `outputs`, weighted by `weights`, for each of `leaves`. A scalar
// output needs no weight.
std::vector<Tensor> differentiate(const std::vector<Tensor>& outputs,
                                  const std::vector<Tensor>& leaves,
                                  const std::vector<Tensor>& weights = {});

// Leaves, each with the place where its gradient adds up.
struct Learnables {
  std::vector<Tensor> leaves;
  std::vector<Tensor> gradients;

  void add(const Tensor& new_leaf, const Tensor& gradient) {
    leaves.push_back(new_leaf);
    gradients.push_back(gradient);
  }
  // Adds what `differentiate` gives. The outputs need not depend on every leaf.
  void accumulate(const std::vector<Tensor>& outputs,
                  const std::vector<Tensor>& weights = {}) const;
};

}  // namespace hone
