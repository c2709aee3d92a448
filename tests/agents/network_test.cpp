#include "agents/nn/network.hpp"

#include <hwy/targets.h>

#include "agents/nn/initialize.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

struct Net {
  Net(const NetworkSpec& spec, Backend backend)
      : parameters(ParameterLayout().add(spec), engine_of(backend)),
        network(make_network(spec, parameters)) {
    Rng rng(1);
    initialize_uniform(parameters, spec, rng);
  }

  Parameters parameters;
  std::unique_ptr<Network> network;
};

const std::vector<NetworkSpec> awkward_specs{
    {"n", 1, 0, {}, Activation::tanh, {1}},
    {"n", 3, 2, {}, Activation::relu, {2, 3}},
    {"n", 8, 0, {64, 64}, Activation::tanh, {4}},
    {"n", 5, 1, {17, 33}, Activation::relu, {1}},
    {"n", 7, 3, {1, 9, 2}, Activation::tanh, {3, 3}},
    {"n", 24, 4, {400, 300}, Activation::tanh, {1}},
    {"n", 16, 0, {48, 136}, Activation::relu, {16, 5, 40}}};

void compare_backends(const NetworkSpec& spec) {
  Net fused(spec, Backend::fused);
  Net torch(spec, Backend::torch);
  Rng rng(2);
  // The gradients accumulate over all these batches.
  for (const int rows : {7, 1, 2, 3, 5, 6, 13, 64, 257}) {
    SCOPED_TRACE(concat(join(spec.hidden, "-"), " with ", rows, " rows"));
    const Inputs inputs{normal_matrix(rows, spec.observations, rng, 3),
                        normal_matrix(rows, spec.actions, rng)};
    const Heads& ours = fused.network->forward(inputs);
    const Heads& theirs = torch.network->forward(inputs);
    Heads upstream;
    for (std::size_t head = 0; head < theirs.size(); ++head) {
      ASSERT_TRUE(is_within(ours[head], theirs[head], 5e-6));
      upstream.push_back(normal_matrix(rows, spec.heads[head], rng));
    }
    fused.network->backward(upstream);
    torch.network->backward(upstream);
    ASSERT_TRUE(
        is_relatively_within(fused.parameters.gradients(), torch.parameters.gradients(), 1e-5));
    if (spec.actions > 0 && spec.heads.size() == 1) {
      fused.network->forward(inputs);
      torch.network->forward(inputs);
      ASSERT_TRUE(is_relatively_within(fused.network->input_gradient(upstream[0]),
                                       torch.network->input_gradient(upstream[0]), 1e-5));
    }
  }
}

class EveryTarget : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(EveryTarget, FusedAgreesWithTorchAtAwkwardSizes) {
  for (const NetworkSpec& spec : awkward_specs) {
    compare_backends(spec);
  }
}

TEST_P(EveryTarget, ActivationsAreAccurateAndPassNansOn) {
  std::vector<float> xs{0, 1e-20F, -1e-6F, 50, -1e30F, INFINITY};
  for (int i = -1200; i <= 1200; ++i) {
    xs.push_back(static_cast<float>(i) / 100);
  }
  for (const Activation activation : {Activation::tanh, Activation::relu}) {
    Net identity({"n", 1, 0, {1}, activation, {1}}, Backend::fused);
    identity.parameters.modify().zero_();
    identity.parameters.modify("n.layer0.weight").fill_(1);
    identity.parameters.modify("n.head0.weight").fill_(1);
    const std::vector<float> ys = values_of(identity.network->infer({matrix(1, xs)})[0]);
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const float wanted =
          activation == Activation::tanh ? std::tanh(xs[i]) : std::max(xs[i], 0.0F);
      ASSERT_TRUE(ys[i] == wanted || std::abs(ys[i] - wanted) <= 6e-7 * std::abs(wanted)) << xs[i];
    }
    EXPECT_TRUE(std::isnan(values_of(identity.network->infer({matrix(1, {NAN})})[0])[0]));
  }
}

TEST_P(EveryTarget, ARowsBitsDoNotDependOnItsBatch) {
  const Net net(awkward_specs[2], Backend::fused);
  Rng rng;
  const Tensor obs = normal_matrix(23, 8, rng);
  const Tensor together = net.network->infer({obs})[0].clone();
  for (int row = 0; row < 23; ++row) {
    ASSERT_TRUE(is_within(net.network->infer({obs.narrow(0, row, 1)})[0], together[row], 0));
  }
}

TEST_P(EveryTarget, TrainingAgreesWithTorch) {
  const Scripted env(counting(5));
  const auto weights = [&](const std::string& optimizer, Backend backend) {
    Learner learner("dqn", env,
                    "net_arch=[9] learning_starts=0 tau=0.3 target_update_interval=4 "
                    "max_grad_value=0.5 learning_rate=0.01 optimizer=" +
                        optimizer,
                    {backend});
    return learner.train(80).inspect({2}).preferences;
  };
  for (const std::string optimizer : {"adam", "adamax", "rmsprop", "adagrad", "sgd"}) {
    EXPECT_THAT(weights(optimizer, Backend::fused),
                Pointwise(FloatNear(1e-4), weights(optimizer, Backend::torch)))
        << optimizer;
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& test) { return identifier(hwy::TargetName(test.param)); });

class NetworkTest : public testing::TestWithParam<Backend> {
 protected:
  Net net_{awkward_specs[3], GetParam()};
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
  Net target(awkward_specs[3], GetParam());
  target.parameters.modify().mul_(-1);
  target.network->infer(inputs_);
  target.parameters.track(net_.parameters, 0.25);
  EXPECT_TRUE(is_within(target.parameters.values(), net_.parameters.values().mul(-0.5), 1e-7));
  target.parameters.track(net_.parameters, 1);
  EXPECT_TRUE(is_within(target.network->infer(inputs_)[0], net_.network->infer(inputs_)[0], 0));
}

TEST_P(NetworkTest, OrthogonalWeightsAreOrthogonalWithTheirGain) {
  initialize_orthogonal(net_.parameters, awkward_specs[3], rng_, 0.01);
  const Tensor tall = net_.parameters.value("n.layer1.weight");
  EXPECT_TRUE(is_within(tall.t().mm(tall), host_matrix(17, 17).fill_diagonal_(2), 1e-5));
  EXPECT_NEAR(net_.parameters.value("n.head0.weight").norm().item<double>(), 0.01, 1e-7);
  EXPECT_EQ(net_.parameters.value("n.layer0.bias").norm().item<double>(), 0);
}

INSTANTIATE_TEST_SUITE_P(, NetworkTest, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
