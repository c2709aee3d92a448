#pragma once

// The user's own network, in place of an embedding or convolutions.

#include <hone/agents/custom_network.hpp>

#include "agents/nn/parameters.hpp"

namespace hone {

// An instance whose tensors are views of `parameters`, which must outlive it.
class CustomFront {
 public:
  CustomFront(const NetworkSpec& spec, const Parameters& parameters);

  Tensor operator()(const Tensor& obs) const;
  // Under the names that `Parameters` has for them.
  const auto& tensors() const { return network_.tensors; }

 private:
  CustomNetwork network_;
  std::vector<std::int64_t> batch_shape_;
  const Parameters& parameters_;
};

// Gives its arrays the values that a new instance has, with LibTorch's generator seeded from `rng`.
void initialize_custom(Parameters& parameters, const NetworkSpec& spec, Rng& rng);

}  // namespace hone
