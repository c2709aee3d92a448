#include "agents/nn/network.hpp"

#include <stdexcept>

namespace hone {

const Heads& Network::forward(const Inputs& inputs) {
  pending_ = &run_forward(inputs);
  pending_version_ = parameters_.version();
  return *pending_;
}

void Network::backward(std::span<const Tensor> gradients) {
  take_pending(gradients);
  run_backward(gradients);
}

const Tensor& Network::input_gradient(const Tensor& gradient) {
  take_pending(std::span(&gradient, 1));
  return run_input_gradient(std::span(&gradient, 1));
}

const Tensor& Network::run_input_gradient(std::span<const Tensor> /*gradients*/) {
  throw std::logic_error("this network takes no actions");
}

void Network::take_pending(std::span<const Tensor> gradients) {
  const Heads* outputs = std::exchange(pending_, nullptr);
  if (outputs == nullptr) {
    throw std::logic_error("a backward pass needs a forward pass of its own");
  }
  if (pending_version_ != parameters_.version()) {
    throw std::logic_error("the parameters changed between a forward and its backward pass");
  }
  const auto shape = [](const Tensor& tensor) { return tensor.sizes(); };
  if (!std::ranges::equal(*outputs, gradients, {}, shape, shape)) {
    throw std::logic_error("a backward pass needs one gradient per head, of that head's shape");
  }
}

void require_room(std::span<const NetworkSpec> specs, std::int64_t batch_size) {
  constexpr double copies = 5;  // three passes' activations, and their gradients
  double floats = 0;
  for (const NetworkSpec& spec : specs) {
    floats += copies * spec.activations() * static_cast<double>(batch_size);
  }
  require_memory(floats * sizeof(float),
                 "minibatches of " + std::to_string(batch_size) + " samples");
}

std::unique_ptr<Network> make_network(const NetworkSpec& spec, const Parameters& parameters) {
  if (spec.noise != WeightNoise::none) {
    return make_noisy_network(spec, parameters);
  }
  const bool fused = parameters.engine().fused();
  TORCH_CHECK(!fused || spec.beyond_fused().empty(), "the fused backend cannot run this network");
  std::unique_ptr<Network> network =
      (fused ? make_fused_network : make_torch_network)(spec, parameters);
  if (spec.dueling_atoms > 0) {
    return with_dueling(std::move(network), spec, parameters);
  }
  return spec.spread == Spread::none ? std::move(network)
                                     : with_spread(std::move(network), spec, parameters);
}

}  // namespace hone
