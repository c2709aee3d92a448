#include "agents/tensor/autograd.hpp"

// This header is slow to compile, so no other file includes it.
#include <torch/csrc/autograd/autograd.h>

namespace hone {

Tensor leaf(const Tensor& tensor) {
  return tensor.defined() ? tensor.detach().requires_grad_() : tensor;
}

Heads leaves_of(std::span<const Tensor> tensors) {
  Heads leaves;
  std::ranges::transform(tensors, std::back_inserter(leaves), leaf);
  return leaves;
}

Heads differentiate(const Heads& outputs, const Heads& leaves, const Heads& weights) {
  Heads defined;
  std::ranges::copy_if(leaves, std::back_inserter(defined), &Tensor::defined);
  const Heads found = torch::autograd::grad(outputs, defined, weights, false, false, true);
  Heads gradients;
  for (auto next = found.begin(); const Tensor& tensor : leaves) {
    gradients.push_back(tensor.defined() ? *next++ : Tensor());
  }
  return gradients;
}

void Learnables::add(const Tensor& new_leaf, const Tensor& gradient) {
  leaves.push_back(new_leaf);
  gradients.push_back(gradient);
}

void Learnables::add(const Learnables& others) {
  leaves.insert(leaves.end(), others.leaves.begin(), others.leaves.end());
  gradients.insert(gradients.end(), others.gradients.begin(), others.gradients.end());
}

Tensor Learnables::accumulate(const Heads& outputs, const Heads& weights,
                              const Tensor& other) const {
  Heads all = leaves;
  all.push_back(other);
  const Heads found = differentiate(outputs, all, weights);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (found[i].defined()) {
      gradients[i].add_(found[i]);
    }
  }
  return found.back();
}

}  // namespace hone
