// The parts that settings add to networks.

#include "agents/algorithms/on_policy.hpp"
#include "agents/backends/backends.hpp"
#include "agents/collect/rollout_collector.hpp"
#include "agents/models/rnd.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/nn/network_json.hpp"
#include "core/base/statistics.hpp"
#include "tests/support/networks.hpp"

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
    varied([](NetworkSpec& s) { s.sde = SdeMode::trained_features; }),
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
  for (const WeightSpec& array : spec.layers().weights()) {
    if (!spec.image.empty() &&
        array.group !=
            WeightSpec::Group::dense) {  // keeps ReLU off its kink, where there is no slope
      parameters.modify(array.name).mul_(0.15).add_(array.shape.size() == 1 ? 0.8 : 0);
    }
  }
  resample(*network, rng);
  const Tensor starts = mask_matrix(1, {0, 0, 1, 0, 0, 0});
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
    check_gradient(spec, Backend::fused);
    EXPECT_EQ(load_network(save_network(spec)), spec);
  }
}

TEST(NetworkParts, AnImageNeedsConvolutionsAndOnlyAnExtractorCanBeShared) {
  EXPECT_THAT([] { varied([](NetworkSpec& s) { s.image = {2, 5, 5}; }); },
              fails_with("out of range"));
  EXPECT_THAT([] { varied([](NetworkSpec& s) { s.extractor_owner = "actor"; }); },
              fails_with("out of range"));
}

// A checkpoint holds the flat tensor, so this order is part of its format.
TEST(NetworkParts, WeightsAreStoredInTheOrderOfFormatOne) {
  const NetworkSpec spec = varied([](NetworkSpec& s) {
    s.image = {2, 5, 5}, s.convolutions = {{3, 3, 2}}, s.hidden = {6}, s.layer_norm = true;
    s.recurrence = Recurrence::gru, s.recurrent_size = 4, s.sde = SdeMode::fixed_features;
    s.noise = WeightNoise::independent;
  });
  std::string names;
  for (const WeightSpec& weight : spec.layers().weights()) {
    names += weight.name.substr(2) + " ";
  }
  EXPECT_EQ(names,
            "conv0.weight conv0.bias memory.weight_ih memory.weight_hh memory.bias_ih "
            "memory.bias_hh layer0.norm.weight layer0.norm.bias log_std layer0.weight layer0.bias "
            "head0.weight head0.bias layer0.weight_sigma layer0.bias_sigma head0.weight_sigma "
            "head0.bias_sigma ");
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
    resample(*network, rng);
    const std::vector<float> w = weights();
    EXPECT_EQ(std::abs(w[0] * w[3] - w[1] * w[2]) < 1e-6, noise == WeightNoise::factorized);
    EXPECT_EQ(weights(), w);
    resample(*network, rng);
    EXPECT_NE(weights(), w);
  }
}

TEST(StateDependentNoise, IsKeptForItsPeriodAndHasTheDeviationThatTheActorGives) {
  NetworkSpec spec{"actor", 2, 0, {8}, Activation::tanh, {2}};
  const SdeSettings settings{true, 3};
  settings.apply(spec, Space::uniform_box(-1, 1, {2}), SdeMode::fixed_features);
  Parameters parameters(ParameterLayout().add(spec), {});
  Rng rng;
  parameters.modify().copy_(normal_matrix(1, parameters.layout().size(), rng)[0]);
  const auto actor = make_network(spec, parameters);
  Heads heads = actor->infer({matrix(2, {0.3, -1, 0.3, -1})});
  SdeNoise noise(settings, parameters, spec);
  heads.push_back(noise.log_sigma());
  std::vector<float> scores;
  for (int period = 0; period < 3000; ++period) {
    const std::vector<float> first = listed(noise.step(heads, rng));
    ASSERT_NE(first[0], first[2]);
    ASSERT_EQ(listed(noise.step(heads, rng)), first);
    ASSERT_EQ(listed(noise.step(heads, rng)), first);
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
TEST(Rollouts, AreReplayedExactlyWithRecurrenceStacksAndNoise) {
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
    const PolicyGradientLoss surrogate = policy_gradient_for({}, env.spec().action, model.engine());
    for (int round = 0; round < 3; ++round) {
      const Rollout& rollout = collector.collect(model, progress);
      batch.gather(rollout, std::vector{7, 2, 3, 8, 0});
      ASSERT_EQ(batch.size(), 5 * length);
      batch.returns.copy_(batch.values.add(2));
      const auto& loss = surrogate(model.forward(batch), {batch, make_scalar(1e-5)});
      EXPECT_EQ(number_of(loss.clip_fraction), 0);
      EXPECT_NEAR(number_of(loss.value_loss), 4, 1e-5);  // which any padding would dilute
    }
  }
}

TEST(Rollouts, ARecurrentPolicyWithStacksValuesEachStepAsTrainingDid) {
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

TEST(RandomNetworkDistillation, SeeTheFinalObservationAndNeverTheReset) {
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

TEST(RandomNetworkDistillation, RewardWhatIsNewAndCarryItAcrossAnEnding) {
  const ObservationEncoder encoder(Space::uniform_box(0, 1, {3}), {});
  Rnd rnd({.rnd = true, .rnd_coef = 2, .rnd_gamma = 0.5, .rnd_learning_rate = 0.01}, {}, encoder, 1,
          {}, 1);
  Rollout rollout(3, 1, {.obs = 3, .actions = 1, .intrinsic = true});
  rollout.obs.copy_(matrix(3, {1, 0, 0, 0, 1, 0, 1, 0, 0}));
  rollout.last_obs.copy_(matrix(3, {0, 0, 1}));
  rollout.ended = {0, 1, 0};
  const Tensor last = matrix(3, {1, 1, 0});
  std::ranges::copy(bytes_of(last), std::back_inserter(rollout.final_obs));
  rollout.final_rows = {1};
  Metrics metrics;
  UpdateMetrics update_metrics;
  for (int round = 0; round < 300; ++round) {
    rollout.advantages.fill_(1);
    rnd.reward(rollout, 1, metrics);
    rnd.learn(rollout, std::vector{0, 1}, update_metrics);
  }
  const std::vector<float> returns = values_of(rollout.intrinsic_returns);
  EXPECT_GT(returns[2], 0.1);
  EXPECT_NEAR(returns[1] / returns[2], 0.5, 0.01);
  EXPECT_NEAR(returns[0] / returns[2], 0.25, 0.01);
  EXPECT_TRUE(is_within(rollout.advantages, rollout.intrinsic_returns.mul(2).add(1), 1e-6));
}

}  // namespace
}  // namespace hone::test
