#pragma once

// The user's own module, in place of an embedding or convolutions.

#include <hone/agents/custom_network.hpp>
#include <hone/core/random.hpp>

#include "agents/nn/parameters.hpp"

namespace hone {

// The outputs for each sample. Throws InputError if the module is not registered or cannot run.
std::int64_t custom_features(const layers::Custom& layer);

// An instance whose tensors are views of `parameters`, which must outlive it.
class CustomModule {
 public:
  CustomModule(const layers::Custom& layer, const Parameters& parameters);

  Tensor operator()(const Tensor& obs) const;
  // Under the names that `Parameters` has for them.
  const auto& tensors() const { return network_.tensors; }

 private:
  CustomNetwork network_;
  std::vector<std::int64_t> batch_shape_;
  const Parameters& parameters_;
};

// Gives its arrays the values that a new instance has, with LibTorch's generator seeded from `rng`.
void initialize_custom(Parameters& parameters, const layers::Custom& layer, Rng& rng);

}  // namespace hone
