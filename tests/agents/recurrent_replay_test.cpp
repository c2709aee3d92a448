// Recurrent networks that learn from sequences in replay.

#include <hone/core/evaluate.hpp>
#include <set>

#include "agents/algorithms/off_policy_agent.hpp"
#include "tests/support/networks.hpp"

namespace hone::test {
namespace {

// Shows the number of its episode's step, from 1 on, and pays as much. Some episodes end by
// themselves, and the others by the time limit.
Script numbered_steps() {
  Script script = counting(4);
  script.reset = [](Moment& now) { now.obs[0] = 1; };
  script.step = [](Moment& now, Action) {
    now.obs[0] = static_cast<float>(now.step + 1);
    return StepResult{static_cast<double>(now.step), now.rng.below(5) == 0};
  };
  return script;
}

struct SequenceBuffer {
  SequenceBuffer(const ReplayShape& shape, int steps)
      : envs(env.make_batch({.size = shape.envs})), buffer(shape, env.spec(), encoder) {
    buffer.start_from(envs->current());
    const std::vector<float> actions(shape.envs);
    for (int step = 0; step < steps; ++step) {
      buffer.add(actions, envs->step(actions));
    }
  }

  Scripted env{numbered_steps()};
  ObservationEncoder encoder{env.spec().observation, {}};
  std::unique_ptr<VecEnv> envs;
  ReplayBuffer buffer;
  Rng rng;
};

// What the network has read since its state was last cleared, up to this row.
std::vector<float> history_of(const Batch& batch, std::int64_t row) {
  std::vector<float> seen{elements(batch.obs)[row]};
  for (const std::int64_t count = batch.state.size(0);
       row >= count && elements<std::uint8_t>(batch.starts)[row] == 0; row -= count) {
    seen.insert(seen.begin(), elements(batch.obs)[row - count]);
  }
  return seen;
}

std::vector<float> steps_up_to(int last) {
  std::vector<float> steps(last);
  std::iota(steps.begin(), steps.end(), 1.0F);
  return steps;
}

TEST(SequencesFromReplay, ShowEachObservationAndEachNextOneAfterItsWholeEpisodeSoFar) {
  for (const int n_steps : {1, 3}) {
    for (const int stored : {2, 40}) {
      // The burn-in is as long as an episode's earlier steps can be.
      SequenceBuffer filled({1000, 2, n_steps, 0.5, {}, SequenceShape{5, 3, 1}}, stored);
      const Batch& batch = filled.buffer.sample(203, filled.encoder, filled.rng);
      const std::set<std::int64_t> ids(batch.ids.begin(), batch.ids.end());
      EXPECT_GT(std::ssize(ids), 3 * stored / 2);
      int final_frames = 0;
      for (int row = 0; row < batch.size(); ++row) {
        const std::vector<float> now = history_of(batch, elements<std::int64_t>(batch.rows)[row]);
        const auto step = static_cast<int>(now.back());
        ASSERT_EQ(now, steps_up_to(step));
        const float discount = elements(batch.discounts)[row];
        ASSERT_TRUE(n_steps > 1 || elements(batch.rewards)[row] == now.back());
        if (discount > 0) {
          const int next = step + static_cast<int>(std::lround(-std::log2(discount)));
          ASSERT_EQ(history_of(batch, elements<std::int64_t>(batch.next_rows)[row]),
                    steps_up_to(next));
          final_frames += next == 5 ? 1 : 0;
        }
      }
      EXPECT_EQ(final_frames > 0, stored == 40);
    }
  }
}

TEST(SequencesFromReplay, ReadNothingThatTheRingHasDropped) {
  SequenceBuffer filled({10, 1, 1, 0.5, {}, SequenceShape{4, 6, 1}}, 57);
  const Batch& batch = filled.buffer.sample(400, filled.encoder, filled.rng);
  EXPECT_EQ(std::ranges::min(batch.ids), 47);
  EXPECT_EQ(std::ranges::max(batch.ids), 56);
  for (int row = 0; row < batch.size(); ++row) {
    ASSERT_LE(std::ssize(history_of(batch, elements<std::int64_t>(batch.rows)[row])),
              batch.ids[row] - 46);
  }
}

TEST(SequencesFromReplay, AreDrawnByTheirMeanPriorityAndWeighedAgainstIt) {
  SequenceBuffer filled({1000, 1, 1, 0.5, Prioritization{1, 1e-9}, SequenceShape{4, 0, 1}}, 40);
  const Batch& batch = filled.buffer.sample(40'000, filled.encoder, filled.rng);
  std::vector<float> errors;
  std::ranges::transform(batch.ids, std::back_inserter(errors),
                         [](std::int64_t id) { return id == 20 ? 37.0F : 1.0F; });
  filled.buffer.prioritize(errors);
  filled.buffer.sample(40'000, filled.encoder, filled.rng);
  std::array<double, 2> counts{};  // of the sequences from step 10, and from step 18
  for (int row = 0; row < batch.size(); row += 4) {
    const std::int64_t first = batch.ids[row];
    counts[0] += first == 10 ? 1 : 0;
    counts[1] += first == 18 ? 1 : 0;
    ASSERT_NEAR(elements(batch.weights)[row + 3], first > 16 && first <= 20 ? 0.1 : 1, 1e-5);
  }
  EXPECT_NEAR(counts[1] / counts[0], 10, 2.5);
}

class SelectedRows : public testing::TestWithParam<Backend> {};

TEST_P(SelectedRows, HaveTheResultsAndGradientsOfTheWholeNetwork) {
  NetworkSpec spec{"q", 3, 2, {6}, Activation::tanh, {1}};
  spec.recurrence = Recurrence::lstm;
  spec.recurrent_size = 4;
  spec.features_dim = 5;
  Net whole(spec, Backend::torch);
  spec.selects_rows = true;
  Net selecting(spec, GetParam());
  Rng rng;
  const Tensor rows = matrix(1, {5, 2, 7, 2}).to(at::kLong);
  const Inputs all{normal_matrix(8, 3, rng), normal_matrix(8, 2, rng), host_matrix(2, 8),
                   mask_matrix(1, {0, 0, 0, 0, 1, 0, 0, 0})};
  const auto chosen = [&](const Tensor& tensor) { return tensor.index_select(0, rows.flatten()); };
  const Inputs some{all.obs, chosen(all.actions), all.state, all.starts, rows};
  const Tensor upstream = normal_matrix(4, 1, rng);

  EXPECT_TRUE(
      is_within(selecting.network->infer(some)[0], chosen(whole.network->infer(all)[0]), 1e-6));
  whole.network->forward(all);
  whole.network->backward(host_matrix(8, 1).index_add(0, rows.flatten(), upstream));
  selecting.network->forward(some);
  selecting.network->backward(upstream);
  EXPECT_TRUE(
      is_relatively_within(selecting.parameters.gradients(), whole.parameters.gradients(), 1e-5));

  whole.network->forward(all);
  selecting.network->forward(some);
  EXPECT_TRUE(is_relatively_within(
      selecting.network->input_gradient(upstream),
      chosen(whole.network->input_gradient(host_matrix(8, 1).add(1))).mul(upstream), 1e-5));
}

INSTANTIATE_TEST_SUITE_P(, SelectedRows, both_backends(), backend_suffix);

TEST(RecurrentReplay, DqnSolvesTheMemoryTaskAndWithoutRecurrenceGuesses) {
  const Preset recurrent("dqn", "Memory");
  const Preset plain("dqn", "Memory", "recurrent=none");
  for (const int seed : {1, 2, 3}) {
    const auto score = [seed](const Preset& preset) {
      return evaluate(*preset.learner(seed).train(preset.steps).agent->policy(), *preset.env, {})
          .mean();
    };
    EXPECT_EQ(score(recurrent), 1) << seed;
    EXPECT_LT(score(plain), 0.5) << seed;
  }
}

// It shows a sign once, and two steps later pays for an action of that sign.
TEST(RecurrentReplay, ActorsAndCriticsRecallACue) {
  const auto sign_of = [](const Moment& now) {
    return 2.0F * static_cast<float>(Rng(now.rng).below(2)) - 1;
  };
  const Scripted env(Script{{Space::uniform_box(-1, 1, {1}), Space::uniform_box(-1, 1, {1})},
                            [=](Moment& now, Action action) {
                              now.obs[0] = 0;
                              return StepResult{now.step == 3 ? sign_of(now) * action[0] : 0,
                                                now.step == 3};
                            },
                            [=](Moment& now) { now.obs[0] = sign_of(now); }});
  for (const auto& [agent, own] :
       {std::pair("td3", "action_noise=normal noise_std=0.5"), {"sac", "ent_coef=0.02"}}) {
    Learner learner(agent, env,
                    concat("net_arch=[16] batch_size=32 learning_rate=0.003 gamma=0.9 tau=0.05 "
                           "recurrent=gru recurrent_size=8 sequence_length=4 burn_in=2 ",
                           own));
    const Evaluation found = evaluate(*learner.train(1500).agent->policy(), env, {.episodes = 20});
    EXPECT_GT(found.mean(), 0.9) << agent;
    EXPECT_NEAR(found.episodes[0].predicted_value.value_or(0), 0.81, 0.2) << agent;
  }
}

TEST(RecurrentReplay, ASequenceMustFitInAMinibatch) {
  EXPECT_THAT([] { Learner("dqn", Scripted(counting(3)), "recurrent=gru batch_size=4"); },
              fails_with("sequence_length"));
}

}  // namespace
}  // namespace hone::test
