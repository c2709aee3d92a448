// Noisy layers (Fortunato et al. 2018). Each dense weight is mu + sigma * epsilon. Those weights
// are written out for a plain network to run, and its gradient for them is mu's, and times epsilon
// sigma's.

#include <ATen/ops/mul.h>

#include <cmath>

#include "agents/backends/backends.hpp"
#include "agents/kernels/flat_kernels.hpp"

namespace hone {
namespace {

struct NoisyLayer {
  ParameterLayout::Entry weight;
  ParameterLayout::Entry bias;
  // Where its draws begin, if they are factorised: one for each output, and then for each input.
  std::int64_t first_draw = 0;

  std::int64_t draws_end() const { return first_draw + weight.shape[0] + weight.shape[1]; }
};

std::vector<NoisyLayer> noisy_layers(const LayerList& list, const ParameterLayout& layout) {
  std::vector<NoisyLayer> found;
  for (const layers::Dense& layer : list.dense_layers()) {
    if (layer.noise != WeightNoise::none) {
      found.push_back({layout.at(layer.weight()), layout.at(layer.bias()),
                       found.empty() ? 0 : found.back().draws_end()});
    }
  }
  return found;
}

class NoisyNetwork final : public Network {
 public:
  NoisyNetwork(const LayerList& list, const Parameters& parameters)
      : Network(parameters),
        factorized_(list.first_head().noise == WeightNoise::factorized),
        sampled_(ParameterLayout().add(list.without_noise()), parameters.engine()),
        inner_(make_network(list.without_noise(), sampled_)),
        first_(parameters.layout().at(sampled_.layout().entries()[0].name).offset),
        size_(sampled_.layout().size()),
        layers_(noisy_layers(list, sampled_.layout())),
        dense_first_(layers_[0].weight.offset),
        epsilon_(parameters.values().new_zeros({size_ - dense_first_})) {}

  const Heads& infer(const Inputs& inputs) override {
    write_weights();
    return inner_->infer(inputs);
  }

  // Independent noise is epsilon itself. Of factorised noise, only the factors travel to a device.
  void draw_noise(Tensor& noise, Rng& rng) override {
    if (!noise.defined()) {
      noise = host_matrix(1, factorized_ ? layers_.back().draws_end() : epsilon_.numel())[0];
    }
    const std::span<float> draws = elements(noise);
    for (const NoisyLayer& layer : layers_) {
      fill_normal(factorized_ ? by_output(layer, draws) : part_for(layer.bias, draws), rng);
      fill_normal(factorized_ ? by_input(layer, draws) : part_for(layer.weight, draws), rng);
    }
    if (factorized_) {
      std::ranges::transform(draws, draws.begin(),
                             [](float x) { return std::copysign(std::sqrt(std::abs(x)), x); });
    }
  }

  void set_noise(const Tensor& noise) override {
    written_version_ = 0;
    if (!factorized_) {
      epsilon_ = noise;
      return;
    }
    for (const NoisyLayer& layer : layers_) {
      parameters().engine().fused() ? multiply_factors_fused(layer, elements(noise))
                                    : multiply_factors(layer, noise);
    }
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    write_weights();
    return inner_->forward(inputs);
  }

  const Tensor& run_backward(std::span<const Tensor> gradients) override {
    const Tensor& for_features = inner_->backward(gradients);
    const Tensor& found = sampled_.gradients();
    if (parameters().engine().fused()) {
      const std::span<float> own = elements(parameters().gradients()).subspan(first_);
      const std::span<float> scales = own.subspan(size_, size_ - dense_first_);
      kernels::multiply_each(scales, &elements(found)[dense_first_], elements(epsilon_).data(),
                             scales.data());
      kernels::drain(own.first(size_), elements(found).data(), 1);
    } else {
      means_in(parameters().gradients()).add_(found);
      scales_in(parameters().gradients()).addcmul_(dense_part(found), epsilon_);
      found.zero_();
    }
    return for_features;
  }

  static std::span<float> by_output(const NoisyLayer& layer, std::span<float> draws) {
    return draws.subspan(layer.first_draw, layer.weight.shape[0]);
  }
  static std::span<float> by_input(const NoisyLayer& layer, std::span<float> draws) {
    return draws.first(layer.draws_end()).last(layer.weight.shape[1]);
  }
  std::span<float> part_for(const ParameterLayout::Entry& array, std::span<float> epsilon) const {
    return epsilon.subspan(array.offset - dense_first_, array.size);
  }

  // Equations 10 and 11: a weight's epsilon is its output's factor times its input's.
  void multiply_factors(const NoisyLayer& layer, const Tensor& draws) const {
    const auto part = [this](const ParameterLayout::Entry& array) {
      return epsilon_.narrow(0, array.offset - dense_first_, array.size).view(array.shape);
    };
    const std::vector<Tensor> factors =
        draws.slice(0, layer.first_draw, layer.draws_end()).split_with_sizes(layer.weight.shape);
    Tensor weights = part(layer.weight);
    at::mul_out(weights, factors[0].unsqueeze(1), factors[1]);
    part(layer.bias).copy_(factors[0]);
  }

  void multiply_factors_fused(const NoisyLayer& layer, std::span<float> draws) const {
    const auto column = [](std::span<const float> values) {
      return kernels::Matrix::row_major(values.data(), static_cast<int>(values.size()), 1);
    };
    kernels::multiply(column(by_output(layer, draws)), column(by_input(layer, draws)).transposed(),
                      part_for(layer.weight, elements(epsilon_)).data(), {});
    std::ranges::copy(by_output(layer, draws), part_for(layer.bias, elements(epsilon_)).begin());
  }

  void write_weights() {
    if (std::exchange(written_version_, parameters().version()) == parameters().version()) {
      return;
    }
    if (parameters().engine().fused()) {
      const float* means = &elements(parameters().values())[first_];
      const std::span<float> weights = elements(sampled_.modify());
      kernels::copy(weights.first(dense_first_), means);
      kernels::multiply_each(weights.subspan(dense_first_), means + size_,
                             elements(epsilon_).data(), means + dense_first_);
    } else {
      const Tensor& weights = sampled_.modify().copy_(means_in(parameters().values()));
      dense_part(weights).addcmul_(scales_in(parameters().values()), epsilon_);
    }
  }

  // The plain network's arrays lie in one run with the dense ones last, and their scales follow.
  Tensor means_in(const Tensor& flat) const { return flat.narrow(0, first_, size_); }
  Tensor scales_in(const Tensor& flat) const {
    return flat.narrow(0, first_ + size_, size_ - dense_first_);
  }
  Tensor dense_part(const Tensor& plain) const { return plain.slice(0, dense_first_); }

  bool factorized_;
  Parameters sampled_;
  std::unique_ptr<Network> inner_;
  std::int64_t first_;
  std::int64_t size_;
  std::vector<NoisyLayer> layers_;
  std::int64_t dense_first_;
  Tensor epsilon_;
  std::uint64_t written_version_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_noisy_network(const LayerList& list, const Parameters& parameters) {
  return std::make_unique<NoisyNetwork>(list, parameters);
}

}  // namespace hone
