#pragma once

// What comes before a network's dense layers, in LibTorch operations.

#include "agents/nn/network.hpp"

namespace hone {

// Hands out a network's parameters in the order of `NetworkSpec::arrays`.
class ArrayCursor {
 public:
  explicit ArrayCursor(std::span<const Tensor> arrays) : rest_(arrays) {}

  std::span<const Tensor> take(std::size_t count) {
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

 private:
  std::span<const Tensor> rest_;
};

// A row of features for each row of `obs`, through the embedding or the convolutions, if any.
Tensor perceive(const NetworkSpec& spec, const Tensor& obs, ArrayCursor& arrays);

struct Recalled {
  Tensor outputs;
  // After a single step. Undefined after more.
  Tensor state;
};
// Runs the LSTM or GRU. `state` and `starts` are as in `Inputs`.
Recalled recall(const NetworkSpec& spec, const Tensor& features, const Tensor& state,
                std::span<const std::uint8_t> starts, ArrayCursor& arrays);

}  // namespace hone
