#pragma once

#include <functional>

#include "agents/nn/network.hpp"

namespace hone {

// Fills its argument with draws from a unit normal.
using NormalNoise = std::function<void(std::span<float>)>;
NormalNoise normal_noise(Rng& rng);

// Turns an actor's heads into actions between -1 and 1, in a way that gradients can pass through.
// With one head the action is its tanh. With two, a mean and a log standard deviation, it is the
// tanh of a Gaussian sample (Haarnoja et al. 2018). It holds only scratch memory.
class SquashedAction {
 public:
  SquashedAction(int width, const Engine& engine);

  struct Sample {
    Tensor actions;
    Tensor log_probabilities;  // a column; undefined with one head
  };
  // With one head `noise` is not used. The result is valid until the next call.
  const Sample& forward(const Heads& heads, const NormalNoise& noise);

  // The gradient for each head of the last `forward`, given the loss's gradient for the actions,
  // and for each log-probability.
  const Heads& backward(const Tensor& action_gradient, double log_probability_gradient);

  // Adds to the last actions noise of this size, cut at `bound`, and keeps them between -1 and 1
  // (Fujimoto et al. 2018).
  const Tensor& smooth(double deviation, double bound, const NormalNoise& noise);

 private:
  void draw(std::int64_t rows, const NormalNoise& noise);
  void forward_by_autograd(const Heads& heads);
  void forward_gaussian(const Heads& heads);

  Engine engine_;
  Tensor noise_;
  Sample sample_;
  Heads gradients_;
  // What `backward` needs: on torch the graph, and on fused each sample's distance from its mean,
  // and whether its log standard deviation was clamped.
  Heads leaves_;
  std::vector<Tensor> outputs_;
  std::vector<float> offsets_;
  std::vector<std::uint8_t> clamped_;
};

}  // namespace hone
