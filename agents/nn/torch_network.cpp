// The definition of a network: LibTorch operations under autograd.

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>
#include <c10/core/GradMode.h>

#include "agents/nn/autograd.hpp"
#include "agents/nn/network.hpp"

namespace hone {
namespace {

class TorchNetwork final : public Network {
 public:
  TorchNetwork(const NetworkSpec& spec, const Parameters& parameters)
      : Network(parameters), spec_(spec) {
    for (const LayerSpec& layer : spec.layers()) {
      for (const std::string& name : {layer.weight(), layer.bias()}) {
        leaves_.push_back(leaf(parameters.value(name)));
        gradients_.push_back(parameters.gradient(name));
      }
    }
  }

  const Heads& infer(const Inputs& inputs) override {
    const c10::NoGradGuard no_gradients;
    inferred_ = compute(inputs.obs, inputs.actions);
    return inferred_;
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    // Copies, since autograd holds on to its inputs and the caller may refill these.
    actions_ = spec_.actions > 0 ? leaf(on_device(inputs.actions).clone()) : Tensor();
    graph_ = compute(inputs.obs.clone(), actions_);
    outputs_.clear();
    for (const Tensor& head : graph_) {
      outputs_.push_back(head.detach());
    }
    return outputs_;
  }

  void run_backward(std::span<const Tensor> gradients) override {
    const std::vector<Tensor> found = differentiate(graph_, leaves_, on_device(gradients));
    for (std::size_t i = 0; i < found.size(); ++i) {
      gradients_[i].add_(found[i]);
    }
  }

  const Tensor& run_input_gradient(std::span<const Tensor> gradients) override {
    action_gradient_ = differentiate(graph_, {actions_}, on_device(gradients))[0].contiguous();
    return action_gradient_;
  }

  Heads compute(const Tensor& obs, const Tensor& actions) const {
    at::internal::lazy_init_num_threads();  // the count is per thread, and this may be a worker
    Tensor x =
        spec_.actions > 0 ? at::cat({on_device(obs), on_device(actions)}, 1) : on_device(obs);
    Heads heads;
    for (std::size_t layer = 0; layer < leaves_.size() / 2; ++layer) {
      const Tensor y = at::linear(x, leaves_[2 * layer], leaves_[2 * layer + 1]);
      if (layer < spec_.hidden.size()) {
        x = spec_.activation == Activation::tanh ? y.tanh() : y.relu();
      } else {
        heads.push_back(y);
      }
    }
    return heads;
  }

  Tensor on_device(const Tensor& tensor) const {
    return to_device(tensor, parameters().engine().device);
  }

  std::vector<Tensor> on_device(std::span<const Tensor> tensors) const {
    std::vector<Tensor> moved;
    for (const Tensor& tensor : tensors) {
      moved.push_back(on_device(tensor));
    }
    return moved;
  }

  NetworkSpec spec_;
  std::vector<Tensor> leaves_;  // a weight and a bias per layer
  std::vector<Tensor> gradients_;
  Heads inferred_;
  Heads graph_;
  Heads outputs_;
  Tensor actions_;
  Tensor action_gradient_;
};

}  // namespace

std::unique_ptr<Network> make_torch_network(const NetworkSpec& spec, const Parameters& parameters) {
  return std::make_unique<TorchNetwork>(spec, parameters);
}

}  // namespace hone
