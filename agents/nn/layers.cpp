#include "agents/nn/layers.hpp"

#include <algorithm>

namespace hone {
namespace layers {

using Role = WeightSpec::Role;
using Group = WeightSpec::Group;

WeightSpecs Dense::weights() const {
  WeightSpecs all{{weight(), {outputs, inputs}, Role::weight, group, inputs, is_head, noise},
                  {bias(), {outputs}, Role::bias, group, inputs, is_head, noise}};
  for (int i = 0; noise != WeightNoise::none && i < 2; ++i) {
    all.push_back({all[i].name + "_sigma", all[i].shape, Role::noise_scale, Group::noise_scale,
                   inputs, is_head, noise});
  }
  return all;
}

WeightSpecs LayerNorm::weights() const {
  return {{weight(), {width}, Role::ones, Group::norm},
          {bias(), {width}, Role::zeros, Group::norm}};
}

std::vector<int> Conv::output() const {
  const auto side = [this](int before) { return (before + 2 * padding - kernel) / stride + 1; };
  return {channels, side(input[1]), side(input[2])};
}

WeightSpecs Conv::weights() const {
  const std::int64_t fan_in = std::int64_t{input[0]} * kernel * kernel;
  return {
      {weight(),
       {channels, input[0], kernel, kernel},
       starts_at_zero ? Role::zeros : Role::weight,
       Group::extractor,
       fan_in},
      {bias(), {channels}, starts_at_zero ? Role::zeros : Role::bias, Group::extractor, fan_in}};
}

WeightSpecs Embed::weights() const {
  return {{table, {rows, size}, Role::embedding}};
}

WeightSpecs SdeLogStd::weights() const {
  return {{log_sigma, {features, actions}, Role::zeros, Group::log_std}};
}

}  // namespace layers

WeightSpecs LayerList::weights() const {
  WeightSpecs listed;
  const auto add = [&](const auto& operation) {
    if constexpr (requires { operation.weights(); }) {
      std::ranges::move(operation.weights(), std::back_inserter(listed));
    }
  };
  for (const Layer& layer : layers) {
    std::visit(add, layer.operation);
  }
  std::ranges::stable_sort(listed, {}, &WeightSpec::group);
  return listed;
}

std::vector<layers::Dense> LayerList::dense_layers() const {
  std::vector<layers::Dense> found;
  for (const Layer& layer : layers) {
    if (const auto* dense = layer.as<layers::Dense>()) {
      found.push_back(*dense);
    }
  }
  return found;
}

layers::Dense LayerList::first_head() const {
  const std::vector<layers::Dense> dense = dense_layers();
  return *std::ranges::find_if(dense, &layers::Dense::is_head);
}

double LayerList::activations() const {
  double floats = 0;
  for (const Layer& layer : layers) {
    const bool is_recurrent = layer.is<layers::Lstm, layers::Gru>();
    const bool is_in_place = layer.is<layers::Activate, layers::Flatten>();
    constexpr double with_gates = 5;
    floats += is_in_place ? 0 : layer.width * (is_recurrent ? with_gates : 1);
  }
  return floats;
}

double LayerList::multiply_adds() const {
  constexpr double for_each_output = 8;  // to store it, and to activate it
  double count = 0;
  for (const Layer& layer : layers) {
    if (const auto* dense = layer.as<layers::Dense>()) {
      count += 1.0 * layer.width * dense->inputs;
    } else if (const auto* conv = layer.as<layers::Conv>()) {
      count += 1.0 * layer.width * conv->input[0] * conv->kernel * conv->kernel;
    } else if (layer.is<layers::Lstm, layers::Gru>()) {
      count += 4.0 * layer.width * (layer.width + layers[layer.inputs[0]].width);
    }
    count += for_each_output * layer.width;
  }
  return count;
}

bool LayerList::has_noise() const {
  return std::ranges::any_of(
      dense_layers(), [](const layers::Dense& layer) { return layer.noise != WeightNoise::none; });
}

LayerList LayerList::without_noise() const {
  LayerList plain = *this;
  for (Layer& layer : plain.layers) {
    if (auto* dense = std::get_if<layers::Dense>(&layer.operation)) {
      dense->noise = WeightNoise::none;
    }
  }
  return plain;
}

}  // namespace hone
