// Observations with parts, and actions that mix choices with quantities.

#include <hone/core/evaluate.hpp>

#include "agents/buffers/replay_buffer.hpp"
#include "agents/distributions/likelihood.hpp"
#include "agents/models/architecture.hpp"
#include "core/base/rows.hpp"
#include "tests/agents/families.hpp"
#include "tests/support/networks.hpp"

namespace hone::test {
namespace {

std::vector<float> sample_rows(const Space& space, int rows, Rng& rng) {
  std::vector<float> values(static_cast<std::size_t>(rows) * space.size());
  for (int row = 0; row < rows; ++row) {
    space.sample(rng, row_of(values, row, space.size()));
  }
  return values;
}

TEST(ObservationParts, EachGetsItsOwnTreatment) {
  const Space space = Space::tuple({Space::bytes({2}), Space::discrete(3),
                                    Space::float_image(10, 20, {1, 1, 1}), Space::box({0}, {9})});
  const std::vector<float> obs{51, 255, 2, 15, 7};
  const auto encoded = [&](const ObservationEncoder& encoder) {
    std::vector<float> frame(encoder.width());
    encoder.encode(obs, frame);
    return frame;
  };
  const auto is = [](const std::vector<float>& wanted) {
    return testing::Pointwise(testing::FloatNear(1e-2), wanted);
  };
  EXPECT_THAT(encoded({space, {}}), is({0, 0, 1, 7, 0.5, 0.2, 1}));
  EXPECT_THAT(encoded({space, {.embedding_size = 4}}), is({7, 3, 0.5, 0.2, 1}));
  ObservationEncoder normalizing(space, {.norm_obs = true});
  normalizing.observe(std::vector<float>{0, 0, 0, 15, 1, 9, 9, 1, 19, 5});
  EXPECT_THAT(encoded(normalizing), is({0, 0, 1, 2, -1, 0.2, 1}));
}

class PartsOnBackend : public testing::TestWithParam<Backend> {};

// Training gives networks the first form, and policies the second.
TEST_P(PartsOnBackend, RowsOfBytesAndRowsOfFloatsGiveTheSameOutputsAndGradients) {
  const ObservationEncoder encoder(observed_parts, {.frame_stack = 2, .embedding_size = 2});
  const NetworkSpec spec =
      Architecture{.net_arch = {5}, .conv_channels = {{2}}}.actor("n", encoder, {3});
  ASSERT_EQ(std::ranges::count_if(spec.layers().layers,
                                  [](const Layer& layer) { return layer.is<layers::Conv>(); }),
            2);
  Rng rng(1);
  const std::vector<float> frames = sample_rows(observed_parts, 2 * 7, rng);
  const Tensor as_bytes = encoder.input_matrix(7);
  const Tensor as_floats = host_matrix(7, encoder.width());
  encoder.write_frames(frames, bytes_of(as_bytes));
  encoder.encode(frames, elements(as_floats));
  const Tensor converted = host_matrix(7, encoder.width());
  encoder.plan().layout.to_floats(bytes_of(as_bytes), elements(converted));
  EXPECT_TRUE(is_within(converted, as_floats, 1e-7));

  Net one(spec, GetParam());
  Net other(spec, Backend::torch);
  EXPECT_TRUE(
      is_within(one.network->forward({as_bytes})[0], other.network->forward({as_floats})[0], 1e-6));
  as_bytes.zero_();  // as a caller may, before the backward pass
  const Tensor upstream = normal_matrix(7, 3, rng);
  one.network->backward(upstream);
  other.network->backward(upstream);
  EXPECT_TRUE(is_relatively_within(one.parameters.gradients(), other.parameters.gradients(), 1e-5));
}

INSTANTIATE_TEST_SUITE_P(, PartsOnBackend, both_backends(), backend_suffix);

TEST(ObservationParts, ReplayKeepsBytesAsBytesAndGivesBackWhatItGot) {
  const Scripted env(task_for("", Space::box({0}, {1}), true));
  const ObservationEncoder encoder(observed_parts, {});
  const std::unique_ptr<VecEnv> batch = env.make_batch({});
  ReplayBuffer buffer({.capacity = 9}, env.spec(), encoder);
  buffer.start_from(batch->current());
  const Tensor wanted = encoder.input_matrix(1);
  encoder.write_frames(batch->current().obs, bytes_of(wanted));
  buffer.add(std::array{0.0F}, batch->step(std::array{0.0F}));
  Rng rng;
  // The frame ends in padding, which nothing writes or reads.
  const FrameLayout& layout = encoder.plan().layout;
  const auto used = static_cast<std::int64_t>(layout.first_byte()) + layout.bytes;
  EXPECT_TRUE(buffer.sample(1, encoder, rng).obs.slice(1, 0, used).equal(wanted.slice(1, 0, used)));

  TensorFile saved;
  buffer.archive(Archive::saving(saved));
  constexpr std::size_t record = 11 + sizeof(float) * (23 + 1 + 2);  // an action and an outcome
  EXPECT_EQ(saved.count<std::uint8_t>("records"), 2 * record);
}

TEST(MixedActions, HaveTheProductOfTheirPartsAsTheirDistribution) {
  const Space action = Space::tuple({Space::box({-9}, {9}), Space::discrete(3)});
  // The third option is illegal, so the second has a probability of 3/4. Its z is 1/2.
  const Likelihood found = likelihood(
      action, {matrix(4, {0, std::log(3.0F), 50, 1}), matrix(1, {std::numbers::ln2_v<float>})[0],
               matrix(2, {1, 2}), mask_matrix(3, {1, 1, 0})});
  const double log_scale = std::log(2 * std::sqrt(2 * std::numbers::pi));
  EXPECT_NEAR(found.log_probability.item<double>(), std::log(0.75) - 0.125 - log_scale, 1e-6);
  EXPECT_NEAR(found.entropy.item<double>(),
              -0.75 * std::log(0.75) - 0.25 * std::log(0.25) + 0.5 + log_scale, 1e-6);
}

TEST(MixedActions, ReachTheEnvironmentInItsOrderAndItsUnits) {
  std::vector<float> rows{2, 1, 0.25, 3.4, 1, 0, -3, 7};
  to_env_actions(mixed_action, std::array{1}, rows);
  EXPECT_THAT(rows, testing::ElementsAre(2, 500, 1, 3, 1, -2000, 0, 5));
}

// Each part of the action has to answer another part of the observation.
Script errand() {
  const Space observation = Space::dict({{"camera", Space::bytes({1, 3, 3})},
                                         {"price", Space::box({0}, {1})},
                                         {"day", Space::discrete(2)}});
  const auto show = [](Moment& now) {
    std::ranges::fill(now.obs, 0.0F);
    now.obs[now.rng.below(2) == 0 ? 0 : 8] = 255;
    now.obs[9] = static_cast<float>(now.rng.below(2));
    now.obs[10] = static_cast<float>(now.rng.below(2));
  };
  return {{observation, mixed_action, 0, {}, true},
          [](Moment& now, Action action) {
            EXPECT_NE(action.index(0), 2);
            const std::span<float> obs = now.obs;
            const double miss =
                std::abs(action[0] - obs[0] / 255) + std::abs(action[1] / 2000 - (obs[9] - 0.5)) +
                std::abs(action[2] - obs[9]) + std::abs(action[3] - 1 - 2 * obs[10]) / 2;
            return StepResult{1 - miss, true};
          },
          show,
          [](const Moment&, std::span<std::uint8_t> mask) {
            std::ranges::copy(std::array{1, 1, 0, 1, 1}, mask.begin());
          }};
}

TEST(MixedActions, EachOnPolicyAgentLearnsAllPartsUnderAMask) {
  const Scripted env(errand());
  for (const auto& [agent, settings] :
       std::vector<std::pair<std::string, std::string>>{{"ppo", "n_envs=8 n_steps=32 n_epochs=4"},
                                                        {"a2c", "n_envs=8"},
                                                        {"a3c", "n_workers=1 n_envs=8"}}) {
    Learner learner(
        agent, env,
        settings + " net_arch=[16] learning_rate=0.005 conv_channels=[4] conv_kernels=[2]");
    const std::unique_ptr<Policy> policy = learner.train(12'000).agent->policy();
    EXPECT_GT(evaluate(*policy, env, {.threads = 1}).mean(), 0.85) << agent;

    const std::vector<float> obs{255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
    const Insight insight = policy->inspect({obs, std::vector<std::uint8_t>{1, 1, 0, 1, 1}});
    EXPECT_EQ(insight.kind, Insight::Kind::mixed);
    EXPECT_THAT(insight.preferences,
                testing::ElementsAre(testing::Lt(0.5), testing::Gt(0.5), 0, testing::Lt(0),
                                     testing::Gt(0.5), testing::Lt(0.5), 3));
  }
}

TEST(MixedActions, OtherAgentsNameOneThatFits) {
  const Scripted env(errand());
  for (const char* agent : {"dqn", "sac", "td3"}) {
    EXPECT_THAT([&] { Learner(agent, env, ""); }, fails_with("ppo takes those"));
  }
  EXPECT_THAT([&] { Learner("qtable", env, ""); }, fails_with("takes those"));
}

TEST(IntegerActions, AreRoundedForAnAgentOfContinuousActions) {
  const Scripted env({{Space::discrete(4), Space::integers({10}, {13})},
                      [](Moment& now, Action action) {
                        EXPECT_EQ(action[0], std::round(action[0]));
                        return StepResult{-std::abs(action[0] - 10 - now.obs[0]), true};
                      },
                      [](Moment& now) { now.obs[0] = static_cast<float>(now.rng.below(4)); }});
  Learner learner("sac", env, "net_arch=[16] batch_size=32 learning_rate=0.01");
  EXPECT_EQ(evaluate(*learner.train(1000).agent->policy(), env, {.threads = 1}).mean(), 0);
}

TEST(Tables, HaveARowForEachCombinationOfChoices) {
  const Space pair = Space::tuple({Space::discrete(3), Space::discrete(2)});
  const Scripted env({{pair, Space::discrete(6)},
                      [](Moment& now, Action action) {
                        return StepResult{action[0] == now.obs[0] + 3 * now.obs[1] ? 1.0 : 0, true};
                      },
                      [&](Moment& now) { pair.sample(now.rng, now.obs); }});
  for (const auto& [frames, rows] : {std::pair(1, 6), {2, 49}}) {
    Learner learner("qtable", env, concat("frame_stack=", frames));
    const std::unique_ptr<Policy> policy = learner.train(5000).agent->policy();
    EXPECT_EQ(evaluate(*policy, env, {.threads = 1}).mean(), 1);
    TensorFile saved;
    policy->save(saved);
    EXPECT_THAT(saved.shape("table.head0.weight"), testing::ElementsAre(6, rows));
  }
}

}  // namespace
}  // namespace hone::test
