#include <numeric>
#include <set>

#include "agents/algorithms/dqn.hpp"
#include "agents/buffers/replay_buffer.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

// A buffer that a scripted environment fills.
struct Filled {
  Filled(const Script& script, const ReplayShape& shape, int frame_stack = 1)
      : env(script),
        encoder(env.spec().observation, {.frame_stack = frame_stack}),
        envs(env.make_batch({.size = shape.envs})),
        buffer(shape, env.spec(), encoder) {
    buffer.start_from(envs->current());
  }

  Filled& step(int steps) {
    const std::vector<float> actions(envs->size());
    for (int step = 0; step < steps; ++step) {
      buffer.add(actions, envs->step(actions));
    }
    return *this;
  }

  // Each is an observation, a reward, a next observation where it counts, and a discount.
  std::set<std::vector<float>> transitions() {
    const Batch& batch = buffer.sample(400, encoder, rng);
    std::set<std::vector<float>> seen;
    for (int row = 0; row < batch.size(); ++row) {
      std::vector<float> entry = values_of(batch.obs[row].to(at::kFloat));
      entry.push_back(elements(batch.rewards)[row]);
      const float discount = elements(batch.discounts)[row];
      if (discount > 0) {
        std::ranges::copy(values_of(batch.next_obs[row].to(at::kFloat)), std::back_inserter(entry));
      }
      entry.push_back(discount);
      seen.insert(entry);
    }
    return seen;
  }

  Scripted env;
  ObservationEncoder encoder;
  std::unique_ptr<VecEnv> envs;
  ReplayBuffer buffer;
  Rng rng;
};

using Transitions = std::set<std::vector<float>>;

// Shows 1, 2, 3 and so on, and pays 1, 2, 3.
Script climbing(int time_limit, int last_step = 0) {
  Script script = counting(time_limit);
  script.reset = [](Moment& now) { now.obs[0] = 1; };
  script.step = [last_step](Moment& now, Action) {
    now.obs[0] = static_cast<float>(now.step + 1);
    return StepResult{static_cast<double>(now.step), now.step == last_step};
  };
  return script;
}

// With a value of 8, the first transition's target is 2 + 0.25 * 8 = 4 if truncated, and else 2.
TEST(NStepReturns, StopAtAnEndingAlsoAcrossTheWrap) {
  for (const int steps : {4, 6, 8, 10, 12}) {
    const ReplayShape shape{.capacity = 4, .n_steps = 3, .gamma = 0.5};
    EXPECT_EQ(Filled(climbing(2), shape).step(steps).transitions(),
              (Transitions{{1, 2, 3, 0.25}, {2, 2, 3, 0.5}}));
    EXPECT_EQ(Filled(climbing(0, 2), shape).step(steps).transitions(),
              (Transitions{{1, 2, 0}, {2, 2, 0}}));
  }
}

TEST(NStepReturns, TheNewestTransitionsAreAsLongAsTheyCanBe) {
  EXPECT_EQ(Filled(climbing(0), {.capacity = 8, .envs = 2, .n_steps = 3, .gamma = 0.5})
                .step(6)
                .transitions(),
            (Transitions{{3, 6.25, 6, 0.125}, {4, 8, 7, 0.125}, {5, 8, 7, 0.25}, {6, 6, 7, 0.5}}));
}

TEST(StackedReplay, FramesComeFromTheirOwnEpisodeAndTheOldestKeepsItsPast) {
  for (const bool bytes : {false, true}) {
    Script script = climbing(4);
    script.spec.observation = bytes ? Space::bytes({1}) : script.spec.observation;
    Filled filled(script, {.capacity = 3, .gamma = 1}, 3);
    EXPECT_EQ(filled.step(9).transitions(),
              (Transitions{
                  {1, 2, 3, 3, 2, 3, 4, 1}, {2, 3, 4, 4, 3, 4, 5, 1}, {0, 0, 1, 1, 0, 1, 2, 1}}));
    const Tensor now = filled.encoder.input_matrix(1);
    filled.buffer.read_current(filled.encoder, now);
    EXPECT_THAT(values_of(now.to(at::kFloat)), ElementsAre(0, 1, 2));
    EXPECT_EQ(Filled(script, {.capacity = 2, .n_steps = 2, .gamma = 1}, 3).step(4).transitions(),
              (Transitions{{1, 2, 3, 7, 3, 4, 5, 1}, {2, 3, 4, 4, 3, 4, 5, 1}}));
  }
}

TEST(StackedReplay, AnImageTakesAByteForEachPixelOnce) {
  Script script = counting(0);
  script.spec.observation = Space::bytes({1, 10, 10});
  Filled filled(script, {.capacity = 50}, 4);
  TensorFile file;
  filled.step(100).buffer.archive(Archive::saving(file));
  EXPECT_EQ(file.get<std::uint8_t>("records").size(), (50 + 4) * (100 + 12));
}

TEST(PrioritizedReplay, FrequenciesAndWeightsFollowThePrioritiesAlsoAcrossTheWrap) {
  for (const int steps : {3, 4, 5, 6, 7}) {
    Filled filled(climbing(0), {.capacity = 3, .priorities = Prioritization{1, 1e-20}});
    const Batch& batch = filled.step(steps).buffer.sample(4000, filled.encoder, filled.rng);
    const auto newest = [&] { return batch.obs.eq(steps).to(at::kFloat); };
    filled.buffer.prioritize(values_of(newest().add(1)));
    for (const double beta : {1.0, 0.5}) {
      filled.buffer.sample(4000, filled.encoder, filled.rng, beta);
      for (const auto& [age, count] : {std::pair(0, 2000), {1, 1000}, {2, 1000}}) {
        EXPECT_NEAR(batch.obs.eq(steps - age).sum().item<double>(), count, 1);
      }
      EXPECT_TRUE(is_within(batch.weights, newest().add(1).pow(-beta), 1e-6));
    }
    filled.step(1).buffer.sample(5000, filled.encoder, filled.rng);
    EXPECT_NEAR(batch.obs.eq(steps + 1).sum().item<double>(), 2000, 1);
  }
}

TEST(SumTrees, AgreeWithARunningSumAtAnySize) {
  Rng rng;
  for (const int size : {1, 7, 8, 9, 64, 65, 1000}) {
    SumTree tree(size);
    std::vector<float> values(size);
    for (int round = 0; round < 50; ++round) {
      const std::vector slots{rng.below(size), rng.below(size), rng.below(size)};
      const std::vector fresh{0.0F, static_cast<float>(rng.below(9)),
                              static_cast<float>(1 + rng.below(9))};
      tree.set(slots, fresh);
      std::vector<int> expected;
      for (std::size_t i = 0; i < slots.size(); ++i) {
        values[slots[i]] = fresh[i];
      }
      for (int slot = 0; slot < size; ++slot) {
        expected.insert(expected.end(), static_cast<std::size_t>(values[slot]), slot);
      }
      ASSERT_EQ(tree.total(), expected.size());
      expected.push_back(expected.back());  // for a mass that rounding has made the total
      std::vector<float> masses(expected.size());
      std::iota(masses.begin(), masses.end(), 0.0F);
      std::vector<int> found(masses.size());
      tree.find(masses, found);
      ASSERT_EQ(found, expected);
    }
  }
}

TEST(BootstrapMasks, AreIndependentCoinsForEachHead) {
  std::array<int, 4> counts{};
  for (int transition = 0; transition < 40'000; ++transition) {
    ++counts.at((is_in_bootstrap(1, transition, 0, 0.25) ? 2 : 0) +
                (is_in_bootstrap(1, transition, 1, 0.25) ? 1 : 0));
  }
  EXPECT_THAT(counts, Pointwise(DoubleNear(300), {22'500, 7500, 7500, 2500}));
}

}  // namespace
}  // namespace hone::test
