#pragma once

#include <memory>

#include "agents/nn/parameters.hpp"
#include "agents/optim/optimizer_settings.hpp"

namespace hone {

// All of it is on the device of the weights.
struct OptimizerState {
  // Scalars.
  Tensor rate;
  Tensor steps;
  // Flat, like the weights.
  Tensor first_moments;
  Tensor second_moments;
};

// The arithmetic of one step on flat tensors. Each kind follows its namesake in torch.optim.
class OptimizerStep {
 public:
  virtual ~OptimizerStep() = default;

  // Applies max_grad_value, and returns the norm that is left as a scalar.
  virtual Tensor clamp_and_measure(const Tensor& gradients) = 0;
  // Applies max_grad_norm, updates the values and the state, and zeroes the gradients.
  virtual void apply(const Tensor& values, const Tensor& gradients, const Tensor& norm) = 0;
};

// The definition, and its fused twin. Both work on the tensors of `state` in place.
std::unique_ptr<OptimizerStep> make_torch_step(const OptimizerSettings& settings,
                                               const OptimizerState& state);
std::unique_ptr<OptimizerStep> make_fused_step(const OptimizerSettings& settings,
                                               const OptimizerState& state);

}  // namespace hone
