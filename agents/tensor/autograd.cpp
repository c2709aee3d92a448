#include "agents/tensor/autograd.hpp"

#include <ATen/ops/_foreach_add.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>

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
  // Autograd would hand a device's work to a thread of its own, which all callers share.
  c10::AutogradState& state = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit([&state, outer = state.get_multithreading_enabled()] {
    state.set_multithreading_enabled(outer);
  });
  state.set_multithreading_enabled(false);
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
  Heads sums;
  Heads addends;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (found[i].defined()) {
      sums.push_back(gradients[i]);
      addends.push_back(found[i]);
    }
  }
  if (!sums.empty()) {
    at::_foreach_add_(sums, addends);  // one kernel on a GPU, where their layouts agree
  }
  return found.back();
}

}  // namespace hone
