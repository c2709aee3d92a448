#pragma once

// The definition of a network: LibTorch operations under autograd.

#include "agents/nn/autograd.hpp"
#include "agents/nn/custom_front.hpp"
#include "agents/nn/torch_front.hpp"

namespace hone {

class TorchFunction {
 public:
  // Adds what it learns to `learnables`. `parameters` must outlive it.
  TorchFunction(const NetworkSpec& spec, const Parameters& parameters, Learnables& learnables);

  // The linear heads, and the last hidden layer where there is a spread. `next_state` is set as
  // `Recalled::state` is.
  Heads operator()(const Inputs& inputs, Tensor& next_state) const;

 private:
  Heads compute_dense(const Tensor& x, ArrayCursor& arrays) const;

  NetworkSpec spec_;
  std::vector<LayerSpec> layers_;
  at::Device device_;
  std::optional<CustomFront> custom_;
  std::vector<Tensor> arrays_;
};

}  // namespace hone
