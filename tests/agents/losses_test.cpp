#include <set>

#include "agents/distributions/box.hpp"
#include "agents/distributions/sampler.hpp"
#include "agents/losses/fused/twins.hpp"
#include "agents/models/critics.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

TEST(Distributions, AnIllegalActionIsNeverSampled) {
  std::vector<float> logits(8000, 1e30F);
  std::vector<std::uint8_t> mask(8000, 0);
  for (const int legal : {5, 4000, 7999}) {
    logits[legal] = 0;
    mask[legal] = 1;
  }
  ActionSampler categorical(Space::discrete(8000));
  Rng rng;
  std::set<float> seen;
  float action = 0;
  float log_probability = 0;
  const auto sample = [&] {
    categorical.sample(logits, {}, mask, rng, {&action, 1}, {&log_probability, 1});
  };
  for (int draw = 0; draw < 200; ++draw) {
    sample();
    ASSERT_NEAR(log_probability, -std::log(3), 1e-6);
    seen.insert(action);
  }
  EXPECT_THAT(seen, ElementsAre(5, 4000, 7999));
  EXPECT_EQ(best_option(logits, mask), 5);
  std::ranges::fill(mask, 0);
  EXPECT_THAT(sample, fails_with("no legal action"));
}

TEST(Distributions, SamplesFollowTheirProbabilities) {
  ActionSampler categorical(Space::discrete(3));
  ActionSampler gaussian(Space::box({-1}, {1}));
  const Tensor logits = matrix(3, {0.1, 0.6, 0.3}).log().repeat({20'000, 1});
  Rng rng;
  std::vector<double> shares(3);
  const Tensor draws = host_matrix(20'000, 1);
  std::vector<float> log_probabilities(20'000);
  categorical.sample(elements(logits), {}, {}, rng, elements(draws), log_probabilities);
  for (const float draw : elements(draws)) {
    shares[static_cast<int>(draw)] += 1.0 / 20'000;
  }
  gaussian.sample(std::vector(20'000, 3.0F), std::vector{std::numbers::ln2_v<float>}, {}, rng,
                  elements(draws), log_probabilities);
  // Each block of rows has a stream of its own.
  EXPECT_GT(std::set(elements(draws).begin(), elements(draws).end()).size(), 19'900);
  EXPECT_THAT(shares, Pointwise(DoubleNear(0.012), {0.1, 0.6, 0.3}));
  EXPECT_NEAR(draws.mean().item<double>(), 3, 0.05);
  EXPECT_NEAR(draws.std().item<double>(), 2, 0.04);
}

TEST(DistributionalLosses, AProjectionSharesEachAtomBetweenItsNeighbours) {
  const ReturnDistribution model{ReturnDistribution::Kind::categorical, 3, -1, 1};
  const Tensor probabilities = matrix(3, {0.2, 0.3, 0.5}).expand({4, 3}).contiguous();
  EXPECT_TRUE(is_within(
      project(model, probabilities, matrix(1, {0, 0.25, 5, -0.5}), matrix(1, {1, 0.5, 1, 0})),
      matrix(3, {0.2, 0.3, 0.5, 0.05, 0.5, 0.45, 0, 0, 1, 0.5, 0.5, 0}), 1e-6));
}

// The levels are 1/4 and 3/4. The errors are 0.5 and 3 for the first, and -0.5 and 2 for the
// second.
TEST(DistributionalLosses, AQuantileWeighsErrorsByTheirSide) {
  const auto loss = [](double kappa) {
    return quantile_losses(matrix(2, {0, 1}), matrix(2, {0.5, 3}), kappa).item<double>();
  };
  EXPECT_DOUBLE_EQ(loss(1), (0.25 * 0.125 + 0.25 * 2.5 + 0.25 * 0.125 + 0.75 * 1.5) / 2);
  EXPECT_DOUBLE_EQ(loss(0), (0.25 * 0.5 + 0.25 * 3 + 0.25 * 0.5 + 0.75 * 2) / 2);
}

class ValueLosses : public testing::TestWithParam<Backend> {
 protected:
  // With no rewards.
  static Batch transitions(const Tensor& actions, float discount, const Tensor& masks = {}) {
    const Tensor zeros = host_matrix(actions.size(0), 1);
    return {zeros, actions, zeros, zeros, zeros.add(discount), masks};
  }

  Engine engine_ = engine_of(GetParam());
  Rng rng_;
};

TEST_P(ValueLosses, ASaturatedTanhKeepsItsLogJacobian) {
  const Heads heads{matrix(1, {20, -20}), matrix(1, {0, 0})};
  const Tensor log_p = make_squash(engine_)->forward(heads, host_matrix(2, 1)).log_probabilities;
  EXPECT_THAT(values_of(log_p), Each(FloatNear(38.6137 - log_root_two_pi, 1e-4)));
}

TEST_P(ValueLosses, EachRowOfATd3BatchGetsItsOwnBoundedNoise) {
  const Smoothing smooth = make_smoothing({.target_noise = 0.2, .target_noise_clip = 0.3}, engine_);
  const std::vector<float> actions =
      values_of(smooth(host_matrix(200, 1), normal_matrix(200, 1, rng_)));
  EXPECT_GT(std::set(actions.begin(), actions.end()).size(), 150);
  EXPECT_FLOAT_EQ(std::ranges::max(actions), 0.3F);
  EXPECT_FLOAT_EQ(std::ranges::min(actions), -0.3F);
}

// The prediction is 0, so the loss is the square of the target.
TEST_P(ValueLosses, ATargetMaximisesOverLegalActionsOnly) {
  const Batch batch = transitions(matrix(1, {0}), 1, mask_matrix(3, {1, 0, 1}));
  const QLearningLoss loss = make_q_learning_loss({.kind = TdLossKind::squared}, engine_);
  const Heads next_q{matrix(3, {-5, 9, -3})};
  EXPECT_EQ(number_of(loss({host_matrix(1, 3)}, {next_q, next_q, batch}).value), 9);
  EXPECT_EQ(number_of(loss({host_matrix(1, 3)}, {next_q, {matrix(3, {1, 9, 0})}, batch}).value),
            25);
}

TEST_P(ValueLosses, HuberAndSquaredLossOnLiteralNumbers) {
  const Heads q{matrix(2, {7, 0.5, 3, 7})};
  const Batch batch = transitions(matrix(1, {1, 0}), 0);
  const auto huber = make_q_learning_loss({.kind = TdLossKind::huber}, engine_)(q, {q, q, batch});
  EXPECT_DOUBLE_EQ(number_of(huber.value), (0.125 + 2.5) / 2);
  EXPECT_THAT(values_of(huber.gradient[0]), ElementsAre(0, 0.25, 0.5, 0));
  const auto squared =
      make_q_learning_loss({.kind = TdLossKind::squared}, engine_)(q, {q, q, batch});
  EXPECT_DOUBLE_EQ(number_of(squared.value), 9.25 / 2);
  EXPECT_THAT(values_of(squared.gradient[0]), ElementsAre(0, 0.5, 3, 0));
}

TEST_P(ValueLosses, EachDistributionValuesOnlyLegalActionsAndWeighsItsRows) {
  using enum ReturnDistribution::Kind;
  Batch batch = transitions(matrix(1, {0, 0}), 1, mask_matrix(2, {1, 0, 1, 1}));
  for (const ReturnDistribution& returns :
       {ReturnDistribution{mean}, {categorical, 2, -1, 1}, {quantile, 2}}) {
    // The second action is the better one, and the predictions are those of the first.
    const Heads q{returns.kind == mean ? matrix(2, {-1, 1, -1, 1})
                                       : matrix(4, {-1, -1, 1, 3, -1, -1, 1, 3})};
    batch.weights = matrix(1, {1, 1});
    const auto plain = make_q_learning_loss({returns}, engine_)(q, {q, q, batch});
    EXPECT_NEAR(values_of(plain.errors)[0], 0, 1e-6);
    EXPECT_GT(number_of(plain.value), 0.1);
    batch.weights = matrix(1, {1, 0.25});
    const auto weighted = make_q_learning_loss({returns}, engine_)(q, {q, q, batch});
    EXPECT_NEAR(number_of(weighted.value), number_of(plain.value) / 4, 1e-6);
    EXPECT_TRUE(is_within(weighted.gradient[0], plain.gradient[0].div(4), 1e-6));
  }
}

// Three linear critics, worth 1, 5 and 2 times the action.
TEST_P(ValueLosses, CriticsCombineTheirLowestAndHighest) {
  const Parameters actor({}, engine_);
  Critics critics({.n_critics = 3}, {"c", 1, 1, {}, Activation::relu, {1}}, {}, actor);
  int index = 0;
  for (const float slope : {1.0F, 5.0F, 2.0F}) {
    critics.networks()
        .parameters.modify(concat("c", index++, ".head0.weight"))
        .copy_(matrix(2, {0, slope}));
  }
  const ActorLoss actor_loss = make_actor_loss({.min_weight = 0.75}, engine_);
  const auto& loss = actor_loss({critics.forward({host_matrix(2, 1)}, matrix(1, {1, -1}))}, {{}});
  EXPECT_NEAR(number_of(loss.value), -(2 - 4) / 2.0, 1e-6);
  EXPECT_THAT(values_of(critics.action_gradient(loss.gradient.q)), ElementsAre(-1, -2));
}

TEST_P(ValueLosses, PopArtPreservesOutputsAndStandardisesTargets) {
  Trainable critics({{"c", 2, 0, {5}, Activation::relu, {1}}}, {}, engine_, "");
  critics.initialize(rng_);
  PopArt pop_art({.norm_return = true, .clip_return = 1.2}, critics);
  const Inputs inputs{normal_matrix(6, 2, rng_)};
  const Tensor before = critics.online[0]->infer(inputs)[0].clone();
  EXPECT_THAT(values_of(pop_art.normalize(matrix(1, {90, 110}))), ElementsAre(-1, 1));
  // Over both batches the mean is 110 and the variance 350.
  EXPECT_THAT(values_of(pop_art.normalize(matrix(1, {100, 140}))),
              Pointwise(FloatNear(1e-6), {-10 / std::sqrt(350.0F), 1.2F}));
  for (Network* network : {critics.online[0].get(), critics.target[0].get()}) {
    const auto& [scale, shift] = pop_art.units();
    EXPECT_TRUE(is_within(network->infer(inputs)[0].mul(scale).add(shift), before, 1e-4));
  }
}

INSTANTIATE_TEST_SUITE_P(, ValueLosses, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
