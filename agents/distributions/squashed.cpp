#include "agents/distributions/squashed.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/softplus.h>

#include "agents/distributions/box.hpp"
#include "agents/tensor/autograd.hpp"

namespace hone {

SquashedSample squashed_sample(const Heads& heads, const Tensor& noise) {
  if (!noise.defined()) {
    return {heads[0].tanh()};
  }
  require_shape(noise.sizes() == heads[0].sizes(), "noise");
  const Tensor log_std = heads[1].clamp(lowest_log_std, highest_log_std);
  const Tensor u = heads[0] + log_std.exp() * noise;
  // log(1 - tanh² u), in a form that stays exact where tanh rounds to 1.
  const Tensor log_slope = 2 * (std::numbers::ln2 - u - at::softplus(-2 * u));
  const Tensor log_density = -0.5 * noise.square() - log_std - log_root_two_pi - log_slope;
  return {u.tanh(), log_density.sum(1, true)};
}

namespace {

class AutogradSquash final : public Squash {
 public:
  const SquashedSample& forward(const Heads& heads, const Tensor& noise) override {
    leaves_ = leaves_of(std::span(heads).first(noise.defined() ? 2 : 1));
    graph_ = squashed_sample(leaves_, noise);
    sample_ = {graph_.actions.detach(),
               noise.defined() ? graph_.log_probabilities.detach() : Tensor()};
    return sample_;
  }

  const Heads& backward(const SquashedSample& gradient) override {
    gradients_ = graph_.log_probabilities.defined()
                     ? differentiate({graph_.actions, graph_.log_probabilities}, leaves_,
                                     {gradient.actions, gradient.log_probabilities})
                     : differentiate({graph_.actions}, leaves_, {gradient.actions});
    return gradients_;
  }

 private:
  Heads leaves_;
  SquashedSample graph_;
  SquashedSample sample_;
  Heads gradients_;
};

}  // namespace

std::unique_ptr<Squash> make_autograd_squash() {
  return std::make_unique<AutogradSquash>();
}

}  // namespace hone
