#pragma once

#include <memory>

#include "agents/distributions/likelihood.hpp"

namespace hone::fused {

// The twin of `likelihood`, with its backward pass.
class Distribution {
 public:
  // A loss's gradient for the two results. It is the same for every row's entropy.
  struct Gradient {
    std::span<const float> log_probability;
    float entropy = 0;
  };

  virtual ~Distribution() = default;

  // Returns the mean entropy.
  virtual double forward(const ActionsTaken& taken, std::span<float> log_probabilities) = 0;
  // Follows `forward` on the same actions, and overwrites both gradients.
  virtual void backward(const ActionsTaken& taken, const Gradient& upstream,
                        std::span<float> head_gradient, std::span<float> log_std_gradient) = 0;
};

std::unique_ptr<Distribution> make_distribution(const Space& action);

}  // namespace hone::fused
