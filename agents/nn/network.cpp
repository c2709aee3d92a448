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

void require_room(std::span<const NetworkSpec> specs, int batch_size) {
  constexpr double copies = 5;  // three passes' activations, and their gradients
  double floats = 0;
  for (const NetworkSpec& spec : specs) {
    for (const LayerSpec& layer : spec.layers()) {
      floats += copies * layer.inputs * batch_size;
    }
  }
  require_memory(floats * sizeof(float), "minibatches of batch_size=" + std::to_string(batch_size));
}

std::unique_ptr<Network> make_network(const NetworkSpec& spec, const Parameters& parameters) {
  return parameters.engine().fused() ? make_fused_network(spec, parameters)
                                     : make_torch_network(spec, parameters);
}

}  // namespace hone
