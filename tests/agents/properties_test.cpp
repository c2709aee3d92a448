// The buffers against plain models of them, on seeded random cases.

#include <set>

#include "agents/buffers/replay_buffer.hpp"
#include "agents/buffers/rollout.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

// Every observation is new, and episodes end at random in either way.
Script wandering(int time_limit, double chance_of_ending) {
  const auto show = [](Moment& now) {
    now.obs[0] = static_cast<float>(1 + now.rng.below(999'999));
  };
  Script script{.step =
                    [=](Moment& now, Action) {
                      show(now);
                      return StepResult{static_cast<double>(now.rng.below(8)),
                                        now.rng.uniform() < chance_of_ending};
                    },
                .reset = show};
  script.spec.max_episode_steps = time_limit;
  return script;
}

struct Lived {
  std::vector<float> stack;
  float action = 0;
  float reward = 0;
  std::vector<float> next_stack;
  bool terminated = false;
  bool ended = false;
};

// The stack, the action, the n-step reward, the discount, and the next stack where that counts.
std::vector<float> transition_from(std::span<const Lived> future, const ReplayShape& shape) {
  float reward = 0;
  float discount = 1;
  const Lived* last = nullptr;
  for (const Lived& step : future.first(std::min<std::size_t>(shape.n_steps, future.size()))) {
    last = &step;
    reward += discount * step.reward;
    discount *= step.terminated ? 0 : static_cast<float>(shape.gamma);
    if (step.ended) {
      break;
    }
  }
  std::vector<float> row = future[0].stack;
  row.insert(row.end(), {future[0].action, reward, discount});
  if (discount > 0) {
    row.insert(row.end(), last->next_stack.begin(), last->next_stack.end());
  }
  return row;
}

std::set<std::vector<float>> rows_of(const Batch& batch) {
  const std::vector<float> obs = values_of(batch.obs);
  const std::vector<float> next = values_of(batch.next_obs);
  const std::int64_t width = batch.obs.size(1);
  std::set<std::vector<float>> rows;
  for (int i = 0; i < batch.size(); ++i) {
    std::vector<float> row(obs.begin() + i * width, obs.begin() + (i + 1) * width);
    row.insert(row.end(), {elements(batch.actions)[i], elements(batch.rewards)[i],
                           elements(batch.discounts)[i]});
    if (row.back() > 0) {
      row.insert(row.end(), next.begin() + i * width, next.begin() + (i + 1) * width);
    }
    rows.insert(row);
  }
  return rows;
}

// Appends what `env` has just lived through, and moves its stack on.
void note_step(std::vector<Lived>& life, std::vector<float>& stack, const VecStep& result, int env,
               float action) {
  Lived& step = life.emplace_back(Lived{stack, action, result.rewards[env], stack,
                                        result.terminated[env] != 0, result.ended(env)});
  step.next_stack.erase(step.next_stack.begin());
  step.next_stack.push_back(step.ended ? result.final_obs[env] : result.obs[env]);
  stack = step.ended ? std::vector<float>(stack.size()) : step.next_stack;
  stack.back() = result.obs[env];
}

TEST(Properties, ReplayGivesExactlyTheLatestTransitionsAlsoAfterACheckpoint) {
  for (int seed = 0; seed < 300; ++seed) {
    Rng rng(seed);
    const int count = 1 + rng.below(3);
    const int kept = 1 + rng.below(8);
    const int frames = 1 + rng.below(4);
    const ReplayShape shape{
        std::int64_t{kept} * count, count, 1 + rng.below(kept), 0.5,
        seed % 2 == 0 ? std::nullopt : decltype(ReplayShape::priorities)(std::in_place)};
    const Scripted env(wandering(rng.below(7), rng.uniform(0, 0.4)));
    const ObservationEncoder encoder(env.spec().observation, {.frame_stack = frames});
    const std::unique_ptr<VecEnv> envs = env.make_batch({.size = count, .seed = rng.bits()});
    auto buffer = std::make_unique<ReplayBuffer>(shape, env.spec(), encoder);
    buffer->start_from(envs->current());

    std::vector<std::vector<Lived>> lives(count);
    std::vector stacks(count, std::vector<float>(frames));
    for (int i = 0; i < count; ++i) {
      stacks[i].back() = envs->current().obs[i];
    }
    const int steps = 1 + rng.below(30);
    const int pause = rng.below(steps);
    for (int step = 0; step < steps; ++step) {
      std::vector<float> actions(count);
      std::ranges::generate(actions, [&] { return static_cast<float>(rng.below(2)); });
      buffer->add(actions, envs->step(actions));
      for (int i = 0; i < count; ++i) {
        note_step(lives[i], stacks[i], envs->current(), i, actions[i]);
      }
      if (step == pause) {
        TensorFile file;
        buffer->archive(Archive::saving(file));
        auto loaded = std::make_unique<ReplayBuffer>(shape, env.spec(), encoder);
        loaded->archive(Archive::loading(file));
        loaded->start_from(envs->current());
        buffer = std::move(loaded);
      }
    }
    std::set<std::vector<float>> expected;
    for (const std::vector<Lived>& life : lives) {
      for (int step = std::max(steps - kept, 0); step < steps; ++step) {
        expected.insert(transition_from(std::span(life).subspan(step), shape));
      }
    }
    ASSERT_EQ(rows_of(buffer->sample(600, encoder, rng)), expected) << "seed " << seed;
  }
}

double sum_of_errors(const Rollout& rollout, int first, double gamma, double lambda) {
  const std::span<const float> values = elements(rollout.values);
  const auto value_after = [&](int row) {
    const int next = row + rollout.envs;
    if (rollout.ended[row] != 0) {
      return rollout.final_values[row];
    }
    return next < rollout.size() ? values[next] : rollout.last_values[row % rollout.envs];
  };
  double sum = 0;
  double weight = 1;
  for (int row = first; row < rollout.size(); row += rollout.envs) {
    sum += weight * (rollout.rewards[row] + gamma * value_after(row) - values[row]);
    weight *= rollout.ended[row] != 0 ? 0 : gamma * lambda;
  }
  return sum;
}

TEST(Properties, AnAdvantageIsTheDiscountedSumOfItsEpisodesErrors) {
  for (int seed = 0; seed < 300; ++seed) {
    Rng rng(seed);
    Rollout rollout(1 + rng.below(12), 1 + rng.below(4), {1, 1});
    const auto draw = [&] { return static_cast<float>(rng.normal()); };
    const std::span<float> values = elements(rollout.values);
    for (const std::span<float> numbers :
         {values, std::span(rollout.rewards), std::span(rollout.last_values)}) {
      std::ranges::generate(numbers, draw);
    }
    for (int row = 0; row < rollout.size(); ++row) {
      rollout.ended[row] = rng.below(4) == 0 ? 1 : 0;
      rollout.final_values[row] = rollout.ended[row] != 0 ? draw() : 0;
    }
    const double gamma = rng.uniform();
    const double lambda = rng.uniform();
    rollout.estimate_advantages(gamma, lambda);

    for (int first = 0; first < rollout.size(); ++first) {
      const double sum = sum_of_errors(rollout, first, gamma, lambda);
      ASSERT_NEAR(elements(rollout.advantages)[first], sum, 1e-4) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace hone::test
