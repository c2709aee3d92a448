#include "agents/nn/network.hpp"

#include <stdexcept>

#include "agents/kernels/flat_kernels.hpp"
#include "agents/kernels/matrix.hpp"

namespace hone {

const Heads& Network::forward(const Inputs& inputs) {
  pending_ = &run_forward(inputs);
  pending_version_ = parameters_.version();
  return *pending_;
}

const Tensor& Network::backward(std::span<const Tensor> gradients) {
  take_pending(gradients);
  return run_backward(gradients);
}

const Tensor& Network::input_gradient(std::span<const Tensor> gradients) {
  take_pending(gradients);
  return run_input_gradient(gradients);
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

void write_state(const Heads& downloaded, const Tensor& state) {
  if (state.defined()) {
    kernels::copy(elements(state), elements(downloaded[downloaded.size() - 2]).data());
  }
}

double forward_nanoseconds(const NetworkSpec& spec) {
  return kernels::nanoseconds_for(spec.layers().multiply_adds());
}

void require_room(std::span<const NetworkSpec> specs, std::int64_t batch_size, at::Device device) {
  constexpr double copies = 5;  // three passes' activations, and their gradients
  double floats = 0;
  for (const NetworkSpec& spec : specs) {
    floats += copies * spec.layers().activations() * static_cast<double>(batch_size);
  }
  require_memory(floats * sizeof(float),
                 "minibatches of " + std::to_string(batch_size) + " samples", device);
}

}  // namespace hone
