// A network whose backward pass is autograd's.

#include <c10/core/GradMode.h>

#include "agents/nn/torch_function.hpp"

namespace hone {
namespace {

class TorchNetwork final : public Network {
 public:
  TorchNetwork(const NetworkSpec& spec, const Parameters& parameters)
      : Network(parameters), spec_(spec), function_(spec, parameters, learnables_) {}

  const Heads& infer(const Inputs& inputs) override {
    const c10::NoGradGuard no_gradients;
    Tensor state;
    inferred_ = function_(inputs, state);
    if (state.defined()) {
      inferred_.push_back(state);
    }
    return inferred_;
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    // Copies, since autograd holds on to its inputs and the caller may refill these. Convolutions
    // rearrange an image of several channels into a copy anyway.
    const bool is_copied =
        !spec_.image.empty() && spec_.image[0] > 1 && spec_.image[0] < spec_.observations;
    actions_ = spec_.actions > 0 ? leaf(on_device(inputs.actions).clone()) : Tensor();
    Tensor state;
    graph_ = function_({is_copied ? inputs.obs : inputs.obs.clone(), actions_,
                        inputs.state.defined() ? inputs.state.clone() : Tensor(), inputs.starts},
                       state);
    outputs_.clear();
    for (const Tensor& head : graph_) {
      outputs_.push_back(head.detach());
    }
    return outputs_;
  }

  void run_backward(std::span<const Tensor> gradients) override {
    learnables_.accumulate(graph_, on_device(gradients));
  }

  const Tensor& run_input_gradient(std::span<const Tensor> gradients) override {
    action_gradient_ = differentiate(graph_, {actions_}, on_device(gradients))[0].contiguous();
    return action_gradient_;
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
  Learnables learnables_;
  TorchFunction function_;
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
