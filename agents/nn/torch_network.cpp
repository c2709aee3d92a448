// The definition of a network: LibTorch operations under autograd.

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <c10/core/GradMode.h>

#include "agents/nn/autograd.hpp"
#include "agents/nn/network.hpp"
#include "agents/nn/torch_front.hpp"

namespace hone {
namespace {

class TorchNetwork final : public Network {
 public:
  TorchNetwork(const NetworkSpec& spec, const Parameters& parameters)
      : Network(parameters), spec_(spec), layers_(spec.layers()) {
    for (const ArraySpec& array : spec.arrays()) {
      if (array.role != ArraySpec::Role::log_std) {
        leaves_.push_back(leaf(parameters.value(array.name)));
        gradients_.push_back(parameters.gradient(array.name));
      }
    }
  }

  const Heads& infer(const Inputs& inputs) override {
    const c10::NoGradGuard no_gradients;
    Tensor state;
    inferred_ = compute(inputs, state);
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
    graph_ = compute({is_copied ? inputs.obs : inputs.obs.clone(), actions_,
                      inputs.state.defined() ? inputs.state.clone() : Tensor(), inputs.starts},
                     state);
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

  Heads compute(const Inputs& inputs, Tensor& next_state) const {
    at::internal::lazy_init_num_threads();  // the count is per thread, and this may be a worker
    ArrayCursor arrays(leaves_);
    Tensor x = perceive(spec_, on_device(inputs.obs), arrays);
    if (spec_.recurrence != Recurrence::none) {
      const Recalled recalled = recall(spec_, x, on_device(inputs.state), inputs.starts, arrays);
      x = recalled.outputs;
      next_state = recalled.state;
    }
    return compute_dense(spec_.actions > 0 ? at::cat({x, on_device(inputs.actions)}, 1) : x,
                         arrays);
  }

  Heads compute_dense(const Tensor& x, ArrayCursor& arrays) const {
    const std::size_t norm_count =
        spec_.layer_norm ? std::ranges::count(layers_, false, &LayerSpec::is_head) : 0;
    ArrayCursor norms(arrays.take(2 * norm_count));
    std::vector<Tensor> hidden;
    Heads heads;
    for (const LayerSpec& layer : layers_) {
      const std::span<const Tensor> own = arrays.take(2);
      Tensor y =
          at::linear(layer.source == LayerSpec::input ? x : hidden[layer.source], own[0], own[1]);
      if (layer.is_head) {
        heads.push_back(y);
        continue;
      }
      if (spec_.layer_norm) {
        const std::span<const Tensor> norm = norms.take(2);
        y = at::layer_norm(y, {layer.outputs}, norm[0], norm[1]);
      }
      hidden.push_back(spec_.activation == Activation::tanh ? y.tanh_() : y.relu_());
    }
    if (spec_.spread != Spread::none) {
      heads.push_back(hidden.back());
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
  std::vector<LayerSpec> layers_;
  std::vector<Tensor> leaves_;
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
