// The parts that settings add to networks and losses.

#include "agents/buffers/rollout_collector.hpp"
#include "agents/distillation.hpp"
#include "agents/losses/q_loss.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/nn/network_json.hpp"
#include "core/statistics.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

NetworkSpec varied(const std::function<void(NetworkSpec&)>& change) {
  NetworkSpec spec{"n", 50, 0, {6, 5}, Activation::tanh, {6}};
  change(spec);
  spec.validate();
  return spec;
}

const std::vector<NetworkSpec> specs_with_parts{
    varied([](NetworkSpec& s) { s.heads = {6, 6, 6}, s.branched = true; }),
    varied([](NetworkSpec& s) {
      s.heads = {6, 6}, s.hidden = {7}, s.branched = true, s.dueling_atoms = 2;
    }),
    varied([](NetworkSpec& s) {
      s.noise = WeightNoise::factorized, s.branched = true, s.dueling_atoms = 1;
    }),
    varied([](NetworkSpec& s) { s.noise = WeightNoise::independent, s.layer_norm = true; }),
    varied([](NetworkSpec& s) { s.spread = Spread::of_learned_features; }),
    varied([](NetworkSpec& s) { s.embedding_rows = 4, s.embedding_size = 2; }),
    varied([](NetworkSpec& s) { s.image = {2, 5, 5}, s.convolutions = {{3, 3, 2}, {2, 1, 1}}; }),
    varied([](NetworkSpec& s) {
      s.image = {2, 5, 5}, s.residual_blocks = 2, s.residual_channels = 3;
    }),
    varied([](NetworkSpec& s) { s.recurrence = Recurrence::lstm, s.recurrent_size = 4; }),
    varied([](NetworkSpec& s) { s.recurrence = Recurrence::gru, s.recurrent_size = 4; })};

// The slope of a random weighting of the heads along a random direction, by central differences.
void check_gradient(const NetworkSpec& spec, Backend backend) {
  Parameters parameters(ParameterLayout().add("before", {3}).add(spec), engine_of(backend));
  const auto network = make_network(spec, parameters);
  Rng rng(3);
  parameters.modify().copy_(normal_matrix(1, parameters.layout().size(), rng, 0.2)[0]);
  for (const ArraySpec& array : spec.arrays()) {
    if (!spec.image.empty() &&
        !array.is_dense) {  // keeps ReLU off its kink, where there is no slope
      parameters.modify(array.name).mul_(0.15).add_(array.shape.size() == 1 ? 0.8 : 0);
    }
  }
  network->resample(rng);
  const std::vector<std::uint8_t> starts{0, 0, 1, 0, 0, 0};
  const Tensor obs = normal_matrix(6, 50, rng);
  const Inputs inputs{
      spec.embedding_size > 0 ? obs.gt(0).add(obs.gt(1).to(at::kFloat)).add(1) : obs,
      {},
      normal_matrix(2, spec.state_size(), rng),
      starts};
  Heads weights;
  for (const Tensor& head : network->forward(inputs)) {
    weights.push_back(normal_matrix(head.size(0), head.size(1), rng));
  }
  network->backward(weights);
  for (const ParameterLayout::Entry& entry : parameters.layout().entries()) {
    const Tensor direction = normal_matrix(1, entry.size, rng).view(entry.shape);
    const auto shifted = [&](double step) {
      parameters.modify(entry.name).add_(direction, step);
      double sum = 0;
      for (std::size_t head = 0; head < weights.size(); ++head) {
        sum += network->infer(inputs)[head].mul(weights[head]).sum().item<double>();
      }
      parameters.modify(entry.name).sub_(direction, step);
      return sum;
    };
    const double slope = (shifted(1e-3) - shifted(-1e-3)) / 2e-3;
    EXPECT_NEAR(parameters.gradient(entry.name).mul(direction).sum().item<double>(), slope,
                5e-3 + 0.01 * std::abs(slope))
        << entry.name;
  }
}

TEST(NetworkParts, EachArraysGradientMatchesItsFiniteDifference) {
  for (const NetworkSpec& spec : specs_with_parts) {
    SCOPED_TRACE(spec.describe());
    check_gradient(spec, Backend::torch);
    if (spec.beyond_fused().empty()) {
      check_gradient(spec, Backend::fused);
    }
    EXPECT_EQ(load_network(save_network(spec)), spec);
  }
}

TEST(NetworkParts, DuellingAddsTheValueToAdvantagesWithoutTheirMean) {
  const NetworkSpec spec{.name = "n", .observations = 1, .heads = {3}, .dueling_atoms = 1};
  Parameters parameters(ParameterLayout().add(spec), {});
  parameters.modify("n.head0.bias").copy_(matrix(3, {1, 2, 6})[0]);
  parameters.modify("n.head1.bias").fill_(10);
  EXPECT_THAT(values_of(make_network(spec, parameters)->infer({matrix(1, {0})})[0]),
              ElementsAre(8, 9, 13));
}

TEST(NetworkParts, FactorisedNoiseHasRankOneAndIndependentNoiseHasNot) {
  for (const WeightNoise noise : {WeightNoise::factorized, WeightNoise::independent}) {
    const NetworkSpec spec{.name = "n", .observations = 2, .heads = {2}, .noise = noise};
    Parameters parameters(ParameterLayout().add(spec), {});
    initialize_noise(parameters, spec, {});
    EXPECT_FLOAT_EQ(values_of(parameters.value("n.head0.bias_sigma"))[0],
                    noise == WeightNoise::factorized ? 0.5 / std::sqrt(2) : 0.017);
    parameters.modify("n.head0.weight_sigma").fill_(1);
    parameters.modify("n.head0.bias_sigma").zero_();
    const auto network = make_network(spec, parameters);
    const auto weights = [&] { return values_of(network->infer({matrix(2, {1, 0, 0, 1})})[0]); };
    EXPECT_THAT(weights(), Each(0));
    Rng rng;
    network->resample(rng);
    const std::vector<float> w = weights();
    EXPECT_EQ(std::abs(w[0] * w[3] - w[1] * w[2]) < 1e-6, noise == WeightNoise::factorized);
    EXPECT_EQ(weights(), w);
    network->resample(rng);
    EXPECT_NE(weights(), w);
  }
}

TEST(StateDependentNoise, IsKeptForItsPeriodAndHasTheSpreadThatTheActorGives) {
  NetworkSpec spec{"actor", 2, 0, {8}, Activation::tanh, {2}};
  const SdeSettings settings{true, 3};
  settings.apply(spec, Space::uniform_box(-1, 1, {2}), Spread::of_features);
  Parameters parameters(ParameterLayout().add(spec), {});
  Rng rng;
  parameters.modify().copy_(normal_matrix(1, parameters.layout().size(), rng)[0]);
  const auto actor = make_network(spec, parameters);
  const Heads& heads = actor->infer({matrix(2, {0.3, -1, 0.3, -1})});
  SdeNoise noise(settings, spec);
  std::vector<float> scores;
  for (int period = 0; period < 3000; ++period) {
    const std::vector<float> first = listed(noise.step(heads, parameters, rng));
    ASSERT_NE(first[0], first[2]);
    ASSERT_EQ(listed(noise.step(heads, parameters, rng)), first);
    ASSERT_EQ(listed(noise.step(heads, parameters, rng)), first);
    scores.insert(scores.end(), first.begin(), first.end());
  }
  EXPECT_NEAR(moments_of(scores).mean, 0, 0.03);
  EXPECT_NEAR(moments_of(scores).variance, 1, 0.05);
}

// Episodes of uneven lengths, some cut off, with a mask wherever there is a choice.
Script restless(const Space& observation, const Space& action) {
  const auto show = [observation](Moment& now) { observation.sample(now.rng, now.obs); };
  return {{observation, action, 6, {}, action.is_choice()},
          [show](Moment& now, Action) {
            show(now);
            return StepResult{1, now.rng.below(5) == 0};
          },
          show,
          [](const Moment& now, std::span<std::uint8_t> mask) {
            std::ranges::fill(mask, 1);
            mask[now.step % 3] = 0;
          }};
}

// Training sees what acting saw: the same log-probabilities and values, from any sequences in any
// order, across resets and in later rollouts. The policy, stepping alone, sees it too.
TEST(Rollouts, AreReplayedExactlyWithMemoryStacksAndNoise) {
  for (const std::string options :
       {"recurrent=lstm recurrent_size=5", "recurrent=gru recurrent_size=5 use_sde=true",
        "use_sde=true", "conv_channels=[2] conv_kernels=[2]"}) {
    SCOPED_TRACE(options);
    ActorCriticSettings settings{.ortho_init = false};
    configure(settings, options);
    const Scripted env(restless(
        options.starts_with("conv") ? Space::bytes({1, 3, 3}) : Space::uniform_box(-2, 2, {2}),
        settings.sde.use_sde ? Space::box({-1}, {1}) : Space::discrete(3)));
    const int length = settings.state_size() > 0 ? 4 : 1;
    RolloutCollector collector({.n_envs = 3, .n_steps = 12, .encoder = {.frame_stack = 3}}, env, {},
                               {.state = settings.state_size(), .sequence_length = length});
    ActorCritic model(settings, collector.encoder(), env.spec(), {});
    model.initialize(1);
    Progress progress;
    Samples batch(0, collector.shape());
    for (int round = 0; round < 3; ++round) {
      const Rollout& rollout = collector.collect(model, progress);
      batch.gather(rollout, std::vector{7, 2, 3, 8, 0});
      ASSERT_EQ(batch.size(), 5 * length);
      batch.returns.copy_(batch.values.add(2));
      const PolicyGradientLoss& loss = model.loss(batch, {.clip_range = 1e-5});
      EXPECT_EQ(loss.clip_fraction, 0);
      EXPECT_NEAR(loss.value, 4, 1e-5);  // which any padding would dilute
    }
  }
}

TEST(Rollouts, APolicyWithMemoryAndStacksValuesEachStepAsTrainingDid) {
  const ActorCriticSettings settings{
      .ortho_init = false, .recurrent = Recurrence::lstm, .recurrent_size = 5};
  const Scripted env(counting(3));
  RolloutCollector collector({.n_steps = 4, .encoder = {.frame_stack = 2}}, env, {},
                             {.state = 10, .sequence_length = 4});
  ActorCritic model(settings, collector.encoder(), env.spec(), {});
  model.initialize(1);
  const auto policy = model.policy(collector.encoder(), 1, 1);
  std::vector<float> state(policy->state_size());
  std::vector<float> values;
  for (const float obs : {0.0F, 1.0F, 2.0F, 3.0F}) {
    const Situation situation{{&obs, 1}, {}, state};
    values.push_back(policy->inspect(situation).value.value_or(NAN));
    float action = 0;
    policy->act(situation, {&action, 1}, nullptr);
  }
  Progress progress;
  collector.collect(model, progress);
  const Rollout& second = collector.collect(model, progress);
  EXPECT_THAT(values_of(second.values),
              Pointwise(FloatNear(1e-6), {values[1], values[2], values[0], values[1]}));
  EXPECT_NEAR(second.final_values[1], values[3], 1e-6);
  EXPECT_NEAR(second.last_values[0], values[2], 1e-6);
}

TEST(Distillations, SeeTheFinalObservationAndNeverTheReset) {
  for (const int stack : {1, 2}) {
    const Scripted env(counting(0, 3));
    RolloutCollector collector({.n_steps = 4, .encoder = {.frame_stack = stack}}, env, {},
                               {.intrinsic = true});
    ActorCritic model({.intrinsic = true}, collector.encoder(), env.spec(), {});
    Progress progress;
    Tensor next = host_matrix(0, stack);
    collector.collect(model, progress).read_next_obs(std::vector{0, 1, 2, 3}, next);
    EXPECT_EQ(values_of(next), (stack == 1 ? std::vector<float>{1, 2, 3, 1}
                                           : std::vector<float>{0, 1, 1, 2, 2, 3, 0, 1}));
  }
}

TEST(Distillations, RewardWhatIsNewAndCarryItAcrossAnEnding) {
  const ObservationEncoder encoder(Space::uniform_box(0, 1, {3}), {});
  Distillation distillation(
      {.rnd = true, .rnd_coef = 2, .rnd_gamma = 0.5, .rnd_learning_rate = 0.01}, {}, encoder, 1, {},
      1);
  Rollout rollout(3, 1, {.obs = 3, .actions = 1, .intrinsic = true});
  rollout.obs.copy_(matrix(3, {1, 0, 0, 0, 1, 0, 1, 0, 0}));
  rollout.last_obs.copy_(matrix(3, {0, 0, 1}));
  rollout.ended = {0, 1, 0};
  rollout.final_obs[1] = {1, 1, 0};
  Metrics metrics;
  for (int round = 0; round < 300; ++round) {
    rollout.advantages.fill_(1);
    distillation.reward(rollout, 1, metrics);
    distillation.learn(rollout, std::vector{0, 1}, metrics);
  }
  const std::vector<float> returns = values_of(rollout.intrinsic_returns);
  EXPECT_GT(returns[2], 0.1);
  EXPECT_NEAR(returns[1] / returns[2], 0.5, 0.01);
  EXPECT_NEAR(returns[0] / returns[2], 0.25, 0.01);
  EXPECT_TRUE(is_within(rollout.advantages, rollout.intrinsic_returns.mul(2).add(1), 1e-6));
}

TEST(DistributionalLosses, AProjectionSharesEachAtomBetweenItsNeighbours) {
  const ReturnModel model{ReturnModel::Kind::categorical, 3, -1, 1};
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

TEST(QLosses, EachModelValuesOnlyLegalActionsAndWeighsItsRows) {
  using enum ReturnModel::Kind;
  const Batch batch{host_matrix(2, 1), matrix(1, {0, 0}),           matrix(1, {0, 0}), {},
                    matrix(1, {1, 1}), mask_matrix(2, {1, 0, 1, 1})};
  for (const ReturnModel& model : {ReturnModel{mean}, {categorical, 2, -1, 1}, {quantile, 2}}) {
    for (const Backend backend : {Backend::fused, Backend::torch}) {
      // The second action is the better one, and the predictions are those of the first.
      const Tensor outputs =
          model.kind == mean ? matrix(2, {-1, 1, -1, 1}) : matrix(4, {-1, -1, 1, 3, -1, -1, 1, 3});
      QLoss q_loss(model, {}, engine_of(backend));
      const TdLoss& plain = q_loss({outputs, outputs, outputs}, batch, {});
      const double value = plain.value;
      const Tensor gradient = plain.gradient.clone();
      EXPECT_NEAR(values_of(plain.errors)[0], 0, 1e-6);
      EXPECT_GT(value, 0.1);
      const TdLoss& weighted = q_loss({outputs, outputs, outputs}, batch, matrix(1, {1, 0.25}));
      EXPECT_NEAR(weighted.value, value / 4, 1e-6);
      EXPECT_TRUE(is_within(weighted.gradient, gradient.div(4), 1e-6));
    }
  }
}

TEST(QLosses, TheFusedLossesOnDistributionsMatchTheirDefinitions) {
  using enum ReturnModel::Kind;
  Rng rng(1);
  const auto random = [&](int width) {
    const Tensor values = host_matrix(4, width);
    std::ranges::generate(elements(values), [&] { return 2 * rng.normal(); });
    return values;
  };
  // The rewards reach past both ends of the support, and one transition has ended.
  const Batch batch{
      host_matrix(4, 1),           matrix(1, {0, 2, 1, 1}),
      matrix(1, {0.3, -9, 4, 1}),  {},
      matrix(1, {0.9, 0.5, 1, 0}), mask_matrix(3, {1, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0})};
  const QOutputs outputs{random(21), random(21), random(21)};
  const Tensor weights = matrix(1, {1, 0.5, 0.25, 2});
  for (const auto& [model, kappa] : {std::pair(ReturnModel{categorical, 7, -3, 5}, 1.0),
                                     {{quantile, 7}, 1.5},
                                     {{quantile, 7}, 0}}) {
    QLoss fused(model, {.kappa = kappa}, engine_of(Backend::fused));
    QLoss defined(model, {.kappa = kappa}, engine_of(Backend::torch));
    const TdLoss& found = fused(outputs, batch, weights);
    const TdLoss& expected = defined(outputs, batch, weights);
    EXPECT_NEAR(found.value, expected.value, 1e-5);
    EXPECT_NEAR(found.prediction, expected.prediction, 1e-5);
    EXPECT_TRUE(is_within(found.gradient, expected.gradient, 1e-6));
    EXPECT_THAT(values_of(found.errors), Pointwise(FloatNear(1e-5), values_of(expected.errors)));
  }
}

}  // namespace
}  // namespace hone::test
