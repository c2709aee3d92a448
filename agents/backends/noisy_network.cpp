// Noisy layers (Fortunato et al. 2018). Each dense weight is mu + sigma * epsilon. Those weights
// are written out for a plain network to run, and its gradient for them is mu's, and times epsilon
// sigma's.

#include <cmath>

#include "agents/backends/backends.hpp"
#include "agents/kernels/flat_kernels.hpp"
#include "agents/tensor/transfer.hpp"

namespace hone {
namespace {

struct NoisyLayer {
  ParameterLayout::Entry weight;
  ParameterLayout::Entry bias;
};

std::vector<NoisyLayer> noisy_layers(const LayerList& list, const ParameterLayout& layout) {
  std::vector<NoisyLayer> found;
  for (const layers::Dense& layer : list.dense_layers()) {
    if (layer.noise != WeightNoise::none) {
      found.push_back({layout.at(layer.weight()), layout.at(layer.bias())});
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
        drawn_(host_matrix(1, size_ - dense_first_)[0]),
        epsilon_(to_device(drawn_, parameters.engine().device)) {}

  const Heads& infer(const Inputs& inputs) override {
    write_weights();
    return inner_->infer(inputs);
  }

  void resample(Rng& rng) override {
    for (const NoisyLayer& layer : layers_) {
      draw(layer, rng);
    }
    epsilon_ = to_device(drawn_, parameters().engine().device);
    written_version_ = 0;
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

  void draw(const NoisyLayer& layer, Rng& rng) {
    const auto part = [this](const ParameterLayout::Entry& entry) {
      return elements(drawn_).subspan(entry.offset - dense_first_, entry.size);
    };
    const std::span<float> weights = part(layer.weight);
    const std::span<float> by_output = part(layer.bias);
    fill_normal(by_output, rng);
    if (!factorized_) {
      fill_normal(weights, rng);
      return;
    }
    by_input_.resize(layer.weight.shape[1]);
    fill_normal(by_input_, rng);
    for (const std::span<float> draws : {by_output, std::span(by_input_)}) {
      std::ranges::transform(draws, draws.begin(),
                             [](float x) { return std::copysign(std::sqrt(std::abs(x)), x); });
    }
    const auto column = [](std::span<const float> values) {
      return kernels::Matrix::row_major(values.data(), static_cast<int>(values.size()), 1);
    };
    kernels::multiply(column(by_output), column(by_input_).transposed(), weights.data(), {});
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
  Tensor drawn_;  // epsilon, on the host
  Tensor epsilon_;
  std::vector<float> by_input_;
  std::uint64_t written_version_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_noisy_network(const LayerList& list, const Parameters& parameters) {
  return std::make_unique<NoisyNetwork>(list, parameters);
}

}  // namespace hone
