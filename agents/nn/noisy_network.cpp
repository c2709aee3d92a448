// Noisy layers (Fortunato et al. 2018). Each dense weight is mu + sigma * epsilon. Those weights
// are written out for a plain network to run, and its gradient for them is mu's, and times epsilon
// sigma's.

#include <cmath>

#include "agents/nn/network.hpp"

namespace hone {
namespace {

NetworkSpec without_noise(NetworkSpec spec) {
  spec.noise = WeightNoise::none;
  return spec;
}

class NoisyNetwork final : public Network {
 public:
  NoisyNetwork(const NetworkSpec& spec, const Parameters& parameters)
      : Network(parameters),
        factorized_(spec.noise == WeightNoise::factorized),
        layers_(spec.layers()),
        sampled_(ParameterLayout().add(without_noise(spec)), parameters.engine()),
        inner_(make_network(without_noise(spec), sampled_)),
        first_(parameters.layout().at(sampled_.layout().entries()[0].name).offset),
        size_(sampled_.layout().size()),
        dense_first_(sampled_.layout().at(layers_[0].weight()).offset),
        drawn_(host_matrix(1, size_ - dense_first_)[0]),
        epsilon_(to_device(drawn_, parameters.engine().device)) {}

  const Heads& infer(const Inputs& inputs) override {
    write_weights();
    return inner_->infer(inputs);
  }

  void resample(Rng& rng) override {
    for (const LayerSpec& layer : layers_) {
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

  void run_backward(std::span<const Tensor> gradients) override {
    inner_->backward(gradients);
    const Tensor& found = sampled_.gradients();
    means_in(parameters().gradients()).add_(found);
    scales_in(parameters().gradients()).addcmul_(dense_part(found), epsilon_);
    found.zero_();
  }

  void draw(const LayerSpec& layer, Rng& rng) {
    const auto part = [this](const std::string& name) {
      const ParameterLayout::Entry& entry = sampled_.layout().at(name);
      return elements(drawn_).subspan(entry.offset - dense_first_, entry.size);
    };
    const auto next = [&] {
      const auto normal = static_cast<float>(rng.normal());
      return factorized_ ? std::copysign(std::sqrt(std::abs(normal)), normal) : normal;
    };
    const std::span<float> weights = part(layer.weight());
    const std::span<float> biases = part(layer.bias());
    std::ranges::generate(biases, next);
    if (!factorized_) {
      std::ranges::generate(weights, next);
      return;
    }
    by_input_.resize(layer.inputs);
    std::ranges::generate(by_input_, next);
    auto weight = weights.begin();
    for (const float by_output : biases) {
      weight =
          std::ranges::transform(by_input_, weight, [=](float x) { return by_output * x; }).out;
    }
  }

  void write_weights() {
    if (std::exchange(written_version_, parameters().version()) != parameters().version()) {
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
  std::vector<LayerSpec> layers_;
  Parameters sampled_;
  std::unique_ptr<Network> inner_;
  std::int64_t first_;
  std::int64_t size_;
  std::int64_t dense_first_;
  Tensor drawn_;  // epsilon, on the host
  Tensor epsilon_;
  std::vector<float> by_input_;
  std::uint64_t written_version_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_noisy_network(const NetworkSpec& spec, const Parameters& parameters) {
  return std::make_unique<NoisyNetwork>(spec, parameters);
}

}  // namespace hone
