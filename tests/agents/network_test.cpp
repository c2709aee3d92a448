#include "agents/nn/network.hpp"

#include "agents/nn/initialize.hpp"
#include "tests/support/networks.hpp"

namespace hone::test {
namespace {

const NetworkSpec critic_spec{"n", 5, 1, {17, 33}, Activation::relu, {1}};

class NetworkTest : public testing::TestWithParam<Backend> {
 protected:
  Net net_{critic_spec, GetParam()};
  Rng rng_;
  Inputs inputs_{normal_matrix(4, 5, rng_), normal_matrix(4, 1, rng_)};
  Tensor upstream_ = normal_matrix(4, 1, rng_);
};

TEST_P(NetworkTest, NeitherInferNorARefilledInputDisturbsAPendingBackward) {
  net_.network->forward(inputs_);
  net_.network->backward(upstream_);
  const Tensor undisturbed = net_.parameters.gradients().clone();
  net_.parameters.gradients().zero_();
  net_.network->forward(inputs_);
  net_.network->infer({normal_matrix(9, 5, rng_), normal_matrix(9, 1, rng_)});
  inputs_.obs.zero_();
  net_.network->backward(upstream_);
  EXPECT_TRUE(is_within(net_.parameters.gradients(), undisturbed, 0));
}

TEST_P(NetworkTest, TheFirstLayerScalesBytes) {
  const Tensor bytes = mask_matrix(5, {0, 1, 51, 254, 255, 9, 8, 7, 6, 5});
  const Tensor actions = inputs_.actions.narrow(0, 0, 2);
  const auto results = [&](const Tensor& obs) {
    net_.parameters.gradients().zero_();
    const Tensor values = net_.network->forward({obs, actions})[0].clone();
    net_.network->backward(upstream_.narrow(0, 0, 2));
    return std::array{values_of(values), values_of(net_.parameters.gradients())};
  };
  EXPECT_EQ(results(bytes), results(bytes.to(at::kFloat).div(255)));
}

TEST_P(NetworkTest, InputGradientLeavesTheParametersGradientsAlone) {
  net_.network->forward(inputs_);
  EXPECT_GT(net_.network->input_gradient(upstream_).norm().item<double>(), 0);
  EXPECT_EQ(net_.parameters.gradients().norm().item<double>(), 0);
}

TEST_P(NetworkTest, AMisplacedBackwardIsAnError) {
  const auto backward = [&] { net_.network->backward(upstream_); };
  EXPECT_THAT(backward, fails_with<std::logic_error>("needs a forward pass"));
  net_.network->forward(inputs_);
  net_.parameters.modify().mul_(2);
  EXPECT_THAT(backward, fails_with<std::logic_error>("the parameters changed"));
  net_.network->forward(inputs_);
  upstream_ = normal_matrix(3, 1, rng_);
  EXPECT_THAT(backward, fails_with<std::logic_error>("shape"));
}

TEST_P(NetworkTest, AHardUpdateGivesEqualOutputsAndASoftOneBlends) {
  Net target(critic_spec, GetParam());
  target.parameters.modify().mul_(-1);
  target.network->infer(inputs_);
  target.parameters.blend_from(net_.parameters, 0.25);
  EXPECT_TRUE(is_within(target.parameters.values(), net_.parameters.values().mul(-0.5), 1e-7));
  target.parameters.blend_from(net_.parameters, 1);
  EXPECT_TRUE(is_within(target.network->infer(inputs_)[0], net_.network->infer(inputs_)[0], 0));
}

TEST_P(NetworkTest, OrthogonalWeightsAreOrthogonalWithTheirGain) {
  initialize_orthogonal(net_.parameters, critic_spec, rng_, 0.01);
  const Tensor tall = net_.parameters.value("n.layer1.weight");
  EXPECT_TRUE(is_within(tall.t().mm(tall), host_matrix(17, 17).fill_diagonal_(2), 1e-5));
  EXPECT_NEAR(net_.parameters.value("n.head0.weight").norm().item<double>(), 0.01, 1e-7);
  EXPECT_EQ(net_.parameters.value("n.layer0.bias").norm().item<double>(), 0);
}

INSTANTIATE_TEST_SUITE_P(, NetworkTest, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
