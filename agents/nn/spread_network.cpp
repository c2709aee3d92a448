// The head that gives the standard deviations of state-dependent noise; see sde.hpp.

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include "agents/nn/network.hpp"

namespace hone {
namespace {

// Keeps a standard deviation above zero where all features are.
constexpr double least_variance = 1e-6;

class SpreadNetwork final : public Network {
 public:
  SpreadNetwork(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                const Parameters& parameters)
      : Network(parameters),
        inner_(std::move(inner)),
        learns_features_(spec.spread == Spread::of_learned_features),
        log_std_(parameters.value(spec.name + ".log_std")),
        log_std_gradient_(parameters.gradient(spec.name + ".log_std")) {}

  const Heads& infer(const Inputs& inputs) override {
    inferred_ = inner_->infer(inputs);
    inferred_.insert(inferred_.begin() + 1, variance_of(inferred_[1].square()).log_().mul_(0.5));
    return inferred_;
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    outputs_ = inner_->forward(inputs);
    features_ = outputs_[1];
    squares_ = features_.square();
    variance_ = variance_of(squares_);
    outputs_[1] = variance_.log().mul_(0.5);
    return outputs_;
  }

  // With v = f² · s², log sqrt(v) has the gradient f² s² / v for log s, and f s² / v for f.
  void run_backward(std::span<const Tensor> gradients) override {
    const Tensor slope = gradients[1] / variance_;
    log_std_gradient_.addcmul_(squares_.t().mm(slope), sigma_squared_);
    inner_->backward(Heads{gradients[0], learns_features_
                                             ? slope.mm(sigma_squared_.t()).mul_(features_)
                                             : at::zeros_like(features_)});
  }

  Tensor variance_of(const Tensor& squares) {
    if (std::exchange(sigma_version_, parameters().version()) != parameters().version()) {
      sigma_squared_ = (2 * log_std_).exp_();
    }
    return squares.mm(sigma_squared_).add_(least_variance);
  }

  std::unique_ptr<Network> inner_;
  bool learns_features_;
  Tensor log_std_;
  Tensor log_std_gradient_;
  Tensor sigma_squared_;
  std::uint64_t sigma_version_ = 0;
  Heads inferred_;
  Heads outputs_;
  Tensor features_;
  Tensor squares_;
  Tensor variance_;
};

}  // namespace

std::unique_ptr<Network> with_spread(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                     const Parameters& parameters) {
  return std::make_unique<SpreadNetwork>(std::move(inner), spec, parameters);
}

}  // namespace hone
