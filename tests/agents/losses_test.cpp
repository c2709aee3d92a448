#include <set>

#include "agents/losses/policy_gradient.hpp"
#include "agents/losses/squash.hpp"
#include "agents/losses/squashed_action.hpp"
#include "agents/nn/critics.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

Samples random_samples(const Space& action, int rows, Rng& rng) {
  Samples batch(rows, {1, action.size(), action.options()});
  for (int row = 0; row < rows; ++row) {
    const std::span<float> taken = elements(batch.actions[row]);
    action.sample(rng, taken);
    int first = 0;
    for (std::size_t choice = 0; choice < action.counts().size(); ++choice) {
      const auto mask =
          elements<std::uint8_t>(batch.masks[row]).subspan(first, action.counts()[choice]);
      std::ranges::generate(mask, [&] { return rng.below(2); });
      mask[static_cast<int>(taken[choice])] = 1;
      first += action.counts()[choice];
    }
  }
  batch.log_probabilities = normal_matrix(rows, 1, rng, 0.3).sub(1.5);
  for (Tensor* column : {&batch.values, &batch.advantages, &batch.returns}) {
    *column = normal_matrix(rows, 1, rng);
  }
  return batch;
}

void compare_policy_gradients(const Space& action, const Objective& objective, int rows,
                              bool spread_per_row) {
  Rng rng(rows);
  const Samples batch = random_samples(action, rows, rng);
  const Tensor spreads = normal_matrix(rows, action.size(), rng, 0.3);
  const Tensor spread = spread_per_row ? spreads : spreads[0];
  const Predictions predictions{
      normal_matrix(rows, action.is_choice() ? action.options() : action.size(), rng),
      action.is_choice() ? Tensor() : spread, normal_matrix(rows, 1, rng)};
  PolicyGradient by_hand(action, engine_of(Backend::fused));
  PolicyGradient by_autograd(action, engine_of(Backend::torch));
  const PolicyGradientLoss& ours = by_hand(predictions, batch, objective);
  const PolicyGradientLoss& theirs = by_autograd(predictions, batch, objective);
  const auto figures = [](const PolicyGradientLoss& loss) {
    return std::vector{loss.total,   loss.policy,    loss.value,
                       loss.entropy, loss.approx_kl, loss.clip_fraction};
  };
  EXPECT_THAT(figures(ours), Pointwise(DoubleNear(1e-5), figures(theirs)));
  EXPECT_TRUE(is_within(ours.gradient.head, theirs.gradient.head, 2e-6));
  EXPECT_TRUE(is_within(ours.gradient.values, theirs.gradient.values, 2e-6));
  EXPECT_TRUE(action.is_choice() ||
              is_within(ours.gradient.log_std, theirs.gradient.log_std, 2e-6));
}

TEST(PolicyGradientLosses, HandDerivedGradientsAgreeWithAutograd) {
  for (const Space& action :
       {Space::discrete(5), Space::multi_discrete({2, 1, 4}), Space::uniform_box(-1, 1, {3})}) {
    for (const Objective& objective :
         {Objective{0.2, 0.3, 0.05, 0.7, true}, Objective{INFINITY}, Objective{.ent_coef = 0.1}}) {
      for (const int rows : {1, 2, 37}) {
        SCOPED_TRACE(concat(action.describe(), " with ", rows, " rows"));
        compare_policy_gradients(action, objective, rows, false);
        compare_policy_gradients(action, objective, rows, true);
      }
    }
  }
}

TEST(Distributions, AnIllegalActionIsNeverSampled) {
  std::vector<float> logits(8000, 1e30F);
  std::vector<std::uint8_t> mask(8000, 0);
  for (const int legal : {5, 4000, 7999}) {
    logits[legal] = 0;
    mask[legal] = 1;
  }
  const auto categorical = make_categorical({8000});
  Rng rng;
  std::set<float> seen;
  float action = 0;
  for (int draw = 0; draw < 200; ++draw) {
    ASSERT_NEAR(categorical->sample(logits, {}, mask, rng, {&action, 1}), -std::log(3), 1e-6);
    seen.insert(action);
  }
  EXPECT_THAT(seen, ElementsAre(5, 4000, 7999));
  EXPECT_EQ(best_option(logits, mask), 5);
  std::ranges::fill(mask, 0);
  EXPECT_THAT([&] { categorical->sample(logits, {}, mask, rng, {&action, 1}); },
              fails_with("no legal action"));
}

TEST(Distributions, SamplesFollowTheirProbabilities) {
  const auto categorical = make_categorical({3});
  const auto gaussian = make_gaussian(1);
  const std::vector<float> logits{std::log(0.1F), std::log(0.6F), std::log(0.3F)};
  Rng rng;
  std::vector<double> shares(3);
  const Tensor draws = host_matrix(20'000, 1);
  for (float& draw : elements(draws)) {
    categorical->sample(logits, {}, {}, rng, {&draw, 1});
    shares[static_cast<int>(draw)] += 1.0 / 20'000;
    gaussian->sample(std::vector{3.0F}, std::vector{std::numbers::ln2_v<float>}, {}, rng,
                     {&draw, 1});
  }
  EXPECT_THAT(shares, Pointwise(DoubleNear(0.012), {0.1, 0.6, 0.3}));
  EXPECT_NEAR(draws.mean().item<double>(), 3, 0.05);
  EXPECT_NEAR(draws.std().item<double>(), 2, 0.04);
}

TEST(SquashedActions, HandDerivedGradientsAgreeWithAutograd) {
  for (const std::size_t count : {1, 2}) {
    Rng rng;
    Heads heads{normal_matrix(33, 3, rng), normal_matrix(33, 3, rng, 2).sub(1)};
    heads[1][0][0].fill_(-25);  // clamped at both ends
    heads[1][0][1].fill_(3);
    heads.resize(count);
    const Tensor upstream = normal_matrix(33, 3, rng);
    const auto results = [&](Backend backend) {
      SquashedAction squashed(3, engine_of(backend));
      Rng noise;
      const auto& [actions, log_probabilities] = squashed.forward(heads, normal_noise(noise));
      Heads all = squashed.backward(upstream, 0.3);
      all.insert(all.end(), {actions, count == 2 ? log_probabilities : actions});
      return all;
    };
    const Heads ours = results(Backend::fused);
    const Heads theirs = results(Backend::torch);
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      EXPECT_TRUE(is_relatively_within(ours[i], theirs[i], 1e-5))
          << count << " heads, result " << i;
    }
  }
}

class ValueLosses : public testing::TestWithParam<Backend> {
 protected:
  Engine engine_ = engine_of(GetParam());
  TemporalDifference temporal_difference_{engine_};
  Rng rng_;
};

TEST_P(ValueLosses, ASaturatedTanhKeepsItsLogJacobian) {
  SquashedAction squashed(1, engine_);
  const auto no_noise = [](std::span<float> noise) { std::ranges::fill(noise, 0.0F); };
  const Tensor log_p =
      squashed.forward({matrix(1, {20, -20}), matrix(1, {0, 0})}, no_noise).log_probabilities;
  EXPECT_THAT(values_of(log_p), Each(FloatNear(38.6137 - log_root_two_pi, 1e-4)));
}

TEST_P(ValueLosses, EachRowOfATd3BatchGetsItsOwnBoundedNoise) {
  SquashedAction squashed(1, engine_);
  squashed.forward({host_matrix(200, 1)}, {});
  const std::vector<float> actions = values_of(squashed.smooth(0.2, 0.3, normal_noise(rng_)));
  EXPECT_GT(std::set(actions.begin(), actions.end()).size(), 150);
  EXPECT_FLOAT_EQ(std::ranges::max(actions), 0.3F);
  EXPECT_FLOAT_EQ(std::ranges::min(actions), -0.3F);
}

TEST_P(ValueLosses, ATargetMaximisesOverLegalActionsOnly) {
  const Batch batch{.obs = host_matrix(1, 1), .next_masks = mask_matrix(3, {1, 0, 1})};
  const Tensor q = matrix(3, {-5, 9, -3});
  EXPECT_THAT(values_of(temporal_difference_.greedy_values(batch, q, q)), ElementsAre(-3));
  const Tensor chooser = matrix(3, {1, 9, 0});
  EXPECT_THAT(values_of(temporal_difference_.greedy_values(batch, chooser, q)), ElementsAre(-5));
}

TEST_P(ValueLosses, HuberAndSquaredLossOnLiteralNumbers) {
  const Tensor q = matrix(2, {7, 0.5, 3, 7});
  const Tensor actions = matrix(1, {1, 0});
  const TdLoss& huber = temporal_difference_.loss(q, actions, host_matrix(2, 1), TdLossKind::huber);
  EXPECT_DOUBLE_EQ(huber.value, (0.125 + 2.5) / 2);
  EXPECT_THAT(values_of(huber.gradient), ElementsAre(0, 0.25, 0.5, 0));
  const TdLoss& squared =
      temporal_difference_.loss(q, actions, host_matrix(2, 1), TdLossKind::squared, 2);
  EXPECT_DOUBLE_EQ(squared.value, 9.25);
  EXPECT_THAT(values_of(squared.gradient), ElementsAre(0, 1, 6, 0));
}

// Three linear critics, worth 1, 5 and 2 times the action.
TEST_P(ValueLosses, CriticsCombineTheirLowestAndHighest) {
  Critics critics({.n_critics = 3, .min_weight = 0.75}, {"c", 1, 1, {}, Activation::relu, {1}}, {},
                  engine_);
  int index = 0;
  for (const float slope : {1.0F, 5.0F, 2.0F}) {
    critics.networks()
        .parameters.modify(concat("c", index++, ".head0.weight"))
        .copy_(matrix(2, {0, slope}));
  }
  const auto& [value, gradient] = critics.appraise(host_matrix(2, 1), matrix(1, {1, -1}), 3);
  EXPECT_NEAR(value, (2 - 4) / 2.0, 1e-6);
  EXPECT_THAT(values_of(gradient), ElementsAre(-1, -2));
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
    const auto [scale, shift] = pop_art.units();
    EXPECT_TRUE(is_within(network->infer(inputs)[0].mul(scale).add(shift), before, 1e-4));
  }
}

INSTANTIATE_TEST_SUITE_P(, ValueLosses, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
