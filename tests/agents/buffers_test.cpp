#include <set>

#include "agents/algorithms/on_policy.hpp"
#include "agents/collect/replay_collector.hpp"
#include "agents/collect/rollout_collector.hpp"
#include "agents/distributions/exploration.hpp"
#include "core/base/statistics.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

// One step from observation 0, whose value is 100, to observation 1, whose value is 5.
float return_of_one_step(const Script& script) {
  const Scripted env(script);
  ActorCritic model({{.net_arch = {}}}, {env.spec().observation, {}}, env.spec(), {});
  model.parameters().modify("critic.head0.weight").fill_(-95);
  model.parameters().modify("critic.head0.bias").fill_(100);
  RolloutCollector collector({.n_steps = 1, .gamma = 0.9}, env, {});
  Progress progress;
  return values_of(collector.collect(model, progress).returns)[0];
}

TEST(Rollouts, TruncationBootstrapsFromTheFinalObservation) {
  EXPECT_FLOAT_EQ(return_of_one_step(counting(1)), 5.5);
  EXPECT_FLOAT_EQ(return_of_one_step(counting(0)), 5.5);
  EXPECT_FLOAT_EQ(return_of_one_step(counting(0, 1)), 1);
  EXPECT_FLOAT_EQ(return_of_one_step(counting(1, 1)), 1);
}

TEST(Rollouts, AnEpisodeThatAResumeRestartsInheritsNoFramesOrRecurrentState) {
  Script script = counting(0);
  script.spec.deterministic = false;
  const Scripted env(script);
  const RolloutSettings settings{.n_steps = 3, .encoder = {.frame_stack = 2}};
  const ActorCriticSettings networks{.recurrent = Recurrence::gru, .recurrent_size = 2};
  const SampleShape extras{.state = 2, .sequence_length = 3};
  RolloutCollector before(settings, env, {}, extras);
  ActorCritic model(networks, before.encoder(), env.spec(), {});
  model.initialize(1);
  Progress progress;
  before.collect(model, progress);
  TensorFile saved;
  before.archive(Archive::saving(saved));
  RolloutCollector after(settings, env, {}, extras);
  after.archive(Archive::loading(saved));

  const Samples& unbroken = before.collect(model, progress).whole();
  EXPECT_THAT(values_of(unbroken.obs[0]), ElementsAre(2, 3));
  EXPECT_THAT(values_of(unbroken.states.actor), Each(testing::Ne(0)));
  const Samples& restarted = after.collect(model, progress).whole();
  EXPECT_THAT(values_of(restarted.obs[0]), ElementsAre(0, 0));
  EXPECT_THAT(values_of(restarted.states.actor), Each(0));
}

TEST(Rollouts, TheLastStepHasItsAdvantageAndNoneCrossesAnEnding) {
  Rollout rollout(4, 1, {1, 1});
  rollout.rewards = {1, 2, 100, 1};
  rollout.ended = {0, 1, 0, 0};
  rollout.estimate_advantages(0.5, 1);
  EXPECT_THAT(values_of(rollout.advantages), ElementsAre(2, 2, 100.5, 1));
  rollout.final_values[1] = 8;
  rollout.estimate_advantages(0.5, 1);
  EXPECT_EQ(values_of(rollout.returns)[0], 4);
}

// Records what it is given.
Script echoing(std::vector<float>& executed, float low, float high) {
  return {{Space::uniform_box(-1e6, 1e6, {1}), Space::box({low}, {high})},
          [&executed](Moment& now, Action action) {
            executed.push_back(action[0]);
            now.obs[0] = 1000 + static_cast<float>(now.step);
            return StepResult();
          }};
}

TEST(Rollouts, TheEnvironmentGetsAClippedActionAndTheFirstRatioIsOne) {
  std::vector<float> executed;
  const Scripted env(echoing(executed, -1, 1));
  ActorCritic model({{.net_arch = {}}}, {env.spec().observation, {}}, env.spec(), {});
  model.parameters().modify("actor.head0.bias").fill_(1.7);
  model.parameters().modify("log_std").fill_(-3);
  RolloutCollector collector({.n_steps = 20, .encoder = {.norm_obs = true}}, env, {});
  Progress progress;
  const Rollout& rollout = collector.collect(model, progress);
  EXPECT_THAT(executed, AllOf(Each(1), testing::SizeIs(20)));
  EXPECT_THAT(values_of(rollout.actions), Each(FloatNear(1.7, 0.25)));
  const PolicyGradientLoss loss = policy_gradient_for({}, env.spec().action, model.engine());
  EXPECT_EQ(number_of(loss(model.forward(rollout), {rollout, make_scalar(1e-4)}).clip_fraction), 0);
}

TEST(RewardScaling, TheRunningReturnRestartsWithEachEpisode) {
  const auto envs = Scripted(counting(2)).make_batch({});
  RewardScaler scaler({.norm_reward = true}, 1, 0.5);
  RunningMoments expected(1);
  for (const float running_return : {1.0F, 1.5F, 1.0F, 1.5F}) {
    float scaled = 0;
    scaler.scale(envs->step(std::vector<float>{0}), {&scaled, 1});
    expected.add({&running_return, 1});
    EXPECT_DOUBLE_EQ(scaler.moments().mean(0), expected.mean(0));
    EXPECT_FLOAT_EQ(scaled, std::min(expected.scale(0), 10.0));
  }
  EXPECT_NEAR(scaler.unit(), 0.25, 1e-3);
}

TEST(Moments, PooledCopiesEqualOneThatSawEverything) {
  RunningMoments one(2);
  RunningMoments other(2);
  for (int round = 0; round < 2; ++round) {
    one.add(round == 0 ? std::vector<float>{1000, 1, 1002, 1} : std::vector<float>{1004, 1});
    other.add(std::vector<float>{1012, 6});
    RunningMoments::pool(std::array{&one, &other});
  }
  EXPECT_NEAR(other.mean(0), 1006, 0.05);
  EXPECT_NEAR(other.mean(1), 3, 1e-3);
  EXPECT_NEAR(1 / other.scale(1), std::sqrt(6), 1e-3);
}

TEST(Encoding, ChoicesBecomeOneHotAndBytesAreScaled) {
  std::vector<float> encoded(10, -1);
  const ObservationEncoder choices(Space::multi_discrete({2, 3}), {});
  choices.encode(std::vector<float>{1, 0, 0, 2}, encoded);
  EXPECT_THAT(encoded, ElementsAre(0, 1, 1, 0, 0, 1, 0, 0, 0, 1));
  EXPECT_THAT([&] { choices.encode(std::vector<float>{2, 0}, encoded); },
              fails_with<std::runtime_error>("outside MultiDiscrete(2, 3)"));
  ObservationEncoder(Space::bytes({2}), {}).encode(std::vector<float>{51, 255}, encoded);
  EXPECT_THAT(std::pair(encoded[0], encoded[1]), testing::Pair(0.2F, 1));
}

TEST(Encoding, BytesStayBytesUpToTheNetwork) {
  Script script = counting(3);
  script.spec.observation = Space::bytes({1});
  const Scripted env(script);
  Progress progress;
  ReplayCollector replay({.encoder = {.frame_stack = 2}}, env, 0, {});
  replay.step(progress, [](std::span<float>) {});
  EXPECT_THAT(listed(elements<std::uint8_t>(replay.obs())), ElementsAre(0, 1));
  EXPECT_THAT(listed(elements<std::uint8_t>(replay.sample().next_obs[0])), ElementsAre(0, 1));

  RolloutCollector collector({.n_steps = 3}, env, {});
  ActorCritic model({}, collector.encoder(), env.spec(), {});
  Samples minibatch(0, collector.shape());
  minibatch.gather(collector.collect(model, progress), std::vector{2, 1});
  EXPECT_THAT(listed(elements<std::uint8_t>(minibatch.obs)), ElementsAre(2, 1));
}

// Observation, next observation and discount.
using Transition = std::array<float, 3>;

std::set<Transition> transitions_in(ReplayCollector& collector) {
  const Batch& batch = collector.sample();
  std::set<Transition> seen;
  for (int row = 0; row < batch.size(); ++row) {
    seen.insert({batch.obs[row].item<float>(), batch.next_obs[row].item<float>(),
                 elements(batch.discounts)[row]});
  }
  return seen;
}

void take_steps(ReplayCollector& collector, int steps, float action = 0) {
  Progress progress;
  for (int step = 0; step < steps; ++step) {
    collector.step(progress, [=](std::span<float> actions) { std::ranges::fill(actions, action); });
  }
}

TEST(Replay, TheFinalObservationIsStoredAsNextAlsoAcrossTheWrap) {
  for (const bool bytes : {false, true}) {
    Script script = counting(3);
    script.spec.observation = bytes ? Space::bytes({1}) : script.spec.observation;
    const Scripted env(script);
    ReplayCollector collector({.n_envs = 2, .buffer_size = 8, .gamma = 0.5}, env, 0, {});
    take_steps(collector, 3);
    for (int step = 0; step < 20; ++step) {
      ASSERT_THAT(transitions_in(collector),
                  ElementsAre(Transition{0, 1, 0.5}, Transition{1, 2, 0.5}, Transition{2, 3, 0.5}));
      take_steps(collector, 1);
    }
  }
}

TEST(Replay, AnEndingHasNoDiscountAndOnlyTheLatestAreKept) {
  const Scripted env(counting(0, 10));
  ReplayCollector collector({.buffer_size = 3, .gamma = 0.5}, env, 0, {});
  take_steps(collector, 11);
  EXPECT_THAT(transitions_in(collector),
              ElementsAre(Transition{0, 1, 0.5}, Transition{8, 9, 0.5}, Transition{9, 9, 0}));
}

TEST(Replay, AnEpisodeThatCouldNotBeRestoredCountsAsTruncated) {
  Script script = counting(0);
  script.spec.deterministic = false;
  const Scripted env(script);
  ReplayCollector collector({.gamma = 0.5}, env, 0, {});
  take_steps(collector, 2);
  TensorFile file;
  collector.archive(Archive::saving(file));
  ReplayCollector restored({.gamma = 0.5}, env, 0, {});
  restored.archive(Archive::loading(file));
  take_steps(restored, 1);
  EXPECT_THAT(transitions_in(restored), ElementsAre(Transition{0, 1, 0.5}, Transition{1, 2, 0.5}));
}

TEST(Replay, TheNextMaskBelongsToTheNextObservation) {
  Script script = counting(3);
  script.spec.action = Space::discrete(4);
  script.spec.masked = true;
  script.mask = [](const Moment& now, std::span<std::uint8_t> mask) {
    std::ranges::fill(mask, 0);
    mask[now.step] = 1;
  };
  const Scripted env(script);
  ReplayCollector collector({}, env, 0, {});
  take_steps(collector, 7);
  const Batch& batch = collector.sample();
  EXPECT_TRUE(is_within(batch.next_masks.argmax(1).to(at::kFloat), batch.next_obs, 0));
  EXPECT_TRUE(is_within(batch.actions, batch.obs, 0));
}

TEST(Replay, ItKeepsTheExecutedActionAndNormalisesWhenSampling) {
  std::vector<float> executed;
  const Scripted env(echoing(executed, 2, 6));
  ReplayCollector collector({.learning_starts = 0, .encoder = {.norm_obs = true}}, env, 0, {});
  take_steps(collector, 50);
  EXPECT_THAT(executed, Each(4));
  const Batch& batch = collector.sample();
  EXPECT_THAT(values_of(batch.actions), Each(0));
  float latest = 1050;
  collector.encoder().encode({&latest, 1}, {&latest, 1});
  EXPECT_EQ(std::ranges::max(values_of(batch.next_obs)), latest);
}

TEST(Replay, ABufferThatCannotFitIsRefusedWithItsSize) {
  const EnvSpec spec{Space::bytes({4, 84, 84}), Space::discrete(2)};
  EXPECT_THAT([&] { ReplayBuffer({2'000'000'000}, spec, {spec.observation, {}}); },
              fails_with("buffer_size=2000000000 would take 56472.0 GB"));
}

TEST(Exploration, EpsilonFallsOverItsShareOfTheBudget) {
  const EpsilonSchedule epsilon{1, 0.1, 0.5};
  EXPECT_THAT((std::vector{epsilon.at(0), epsilon.at(0.25), epsilon.at(0.9)}),
              Pointwise(DoubleNear(1e-12), {1.0, 0.55, 0.1}));
}

// At rest it has variance σ² / (2θ - θ² dt), and keeps 1 - θ dt of itself a step.
TEST(Exploration, OrnsteinUhlenbeckNoiseIsCorrelatedAndForgetsAnEndedEpisode) {
  ActionNoise noise({ActionNoiseSettings::Kind::ornstein_uhlenbeck, 0.1, 0.2, 0.5}, 1, 1);
  Rng rng;
  std::vector<float> draws(100'000);
  double products = 0;
  for (std::size_t i = 1; i < draws.size(); ++i) {
    noise.perturb({&draws[i], 1}, rng);
    products += draws[i] * draws[i - 1] / 100'000;
  }
  const double variance = moments_of(draws).variance;
  EXPECT_NEAR(variance, 0.01 / 0.38, 0.0015);
  EXPECT_NEAR(products / variance, 0.9, 0.01);

  noise.forget_ended({.rewards = {0}, .terminated = {1}, .truncated = {0}});
  float first = 0;
  const double kick = 0.1 * std::sqrt(0.5) * Rng(rng).normal();
  noise.perturb({&first, 1}, rng);
  EXPECT_FLOAT_EQ(first, kick);
}

}  // namespace
}  // namespace hone::test
