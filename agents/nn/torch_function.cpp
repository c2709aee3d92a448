#include "agents/nn/torch_function.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>

namespace hone {

TorchFunction::TorchFunction(const NetworkSpec& spec, const Parameters& parameters,
                             Learnables& learnables)
    : spec_(spec), layers_(spec.layers()), device_(parameters.engine().device) {
  if (!spec.custom.empty()) {
    for (const auto& [name, tensor] : custom_.emplace(spec, parameters).tensors()) {
      if (tensor.requires_grad()) {
        learnables.add(tensor, parameters.gradient(name));
      }
    }
  }
  for (const ArraySpec& array : spec.arrays()) {
    if (array.role != ArraySpec::Role::log_std && array.role != ArraySpec::Role::custom) {
      arrays_.push_back(leaf(parameters.value(array.name)));
      learnables.add(arrays_.back(), parameters.gradient(array.name));
    }
  }
}

Heads TorchFunction::operator()(const Inputs& inputs, Tensor& next_state) const {
  at::internal::lazy_init_num_threads();  // the count is per thread, and this may be a worker
  ArrayCursor arrays(arrays_);
  Inputs given = inputs;
  Tensor unused;
  const bool remembers = spec_.recurrence != Recurrence::none;
  upload({&given.obs, spec_.actions > 0 ? &given.actions : &unused,
          remembers ? &given.state : &unused},
         device_);
  Tensor x = custom_ ? (*custom_)(given.obs) : perceive(spec_, given.obs, arrays);
  if (remembers) {
    const Recalled recalled = recall(spec_, x, given.state, given.starts, arrays);
    x = recalled.outputs;
    next_state = recalled.state;
  }
  return compute_dense(spec_.actions > 0 ? at::cat({x, given.actions}, 1) : x, arrays);
}

Heads TorchFunction::compute_dense(const Tensor& x, ArrayCursor& arrays) const {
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

}  // namespace hone
