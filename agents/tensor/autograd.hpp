#pragma once

#include "agents/tensor/tensor.hpp"

namespace hone {

// The same numbers as `tensor`, as a starting point for autograd. Undefined stays undefined.
Tensor leaf(const Tensor& tensor);
Heads leaves_of(std::span<const Tensor> tensors);

// The gradient of the sum of `outputs`, weighted by `weights`, for each of `leaves`. A scalar
// output needs no weight. The gradient is undefined for a leaf that is undefined or unused.
Heads differentiate(const Heads& outputs, const Heads& leaves, const Heads& weights = {});

// Leaves, each with the place where its gradient adds up.
struct Learnables {
  Heads leaves;
  Heads gradients;

  void add(const Tensor& new_leaf, const Tensor& gradient);
  void add(const Learnables& others);
  // Adds what `differentiate` gives, and returns the gradient for one `other` leaf.
  Tensor accumulate(const Heads& outputs, const Heads& weights = {},
                    const Tensor& other = {}) const;
};

}  // namespace hone
