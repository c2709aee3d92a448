// What is done in blocks, against the same done at once.

#include <numeric>

#include "agents/algorithms/ppo.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

// The torch backend takes each minibatch whole. Under plain gradient descent without clipping, a
// step shows the gradient itself.
TEST(LargeMinibatches, GiveTheStepAndTheLossesOfTheDefinition) {
  const std::string descent =
      " optimizer=sgd learning_rate=0.1 max_grad_norm=none ent_coef=0.1 net_arch=[7]";
  for (const auto& [agent, id, settings] : std::vector<std::array<std::string, 3>>{
           {"ppo", "CartPole", "n_envs=37 n_steps=61 batch_size=1100 n_epochs=2 rnd=true"},
           {"ppo", "Pendulum",
            "n_envs=25 n_steps=64 batch_size=1600 n_epochs=2 recurrent=gru recurrent_size=4 "
            "sequence_length=32 norm_reward=true"},
           {"a2c", "Pendulum", "n_envs=300 norm_reward=true"}}) {
    SCOPED_TRACE(settings);
    const auto env = find_env(id).factory();
    const auto learn = [&](Backend backend) {
      Learner learner(agent, *env, settings + descent, {backend, "cpu", 1});
      std::array<TensorFile, 2> policies;
      learner.agent->policy()->save(policies[0]);
      learner.train(1000, 1).agent->policy()->save(policies[1]);
      std::map<std::string, Tensor> steps;
      for (const std::string name : {"actor.layer0.weight", "critic.head0.bias"}) {
        steps[name] =
            matrix(1, policies[1].get<float>(name)).sub(matrix(1, policies[0].get<float>(name)));
      }
      return std::pair(steps, take_metrics(learner.progress));
    };
    const auto [steps, metrics] = learn(Backend::fused);
    const auto [wanted_steps, wanted_metrics] = learn(Backend::torch);
    for (const auto& [name, wanted] : wanted_steps) {
      EXPECT_TRUE(is_relatively_within(steps.at(name), wanted, 2e-3)) << name;
    }
    EXPECT_EQ(metrics.size(), wanted_metrics.size());
    for (const auto& [tag, wanted] : wanted_metrics) {
      EXPECT_NEAR(metrics.at(tag), wanted, 1e-6 + 1e-4 * std::abs(wanted)) << tag;
    }
  }
}

TEST(LargeMinibatches, AGradientPastTargetKlIsDropped) {
  const auto env = find_env("CartPole").factory();
  const Learner learner("ppo", *env,
                        "n_envs=16 n_steps=64 batch_size=1024 learning_rate=0.1 target_kl=1e-5");
  Progress progress{.budget = 1};
  learner.agent->advance(progress);
  EXPECT_EQ(progress.updates, 1);
  EXPECT_EQ(
      dynamic_cast<Ppo&>(*learner.agent).model().parameters().gradients().norm().item<float>(), 0);
}

// Pearson's statistic for where each tenth of the items lands has 81 degrees of freedom, so it
// lies between these bounds with a chance of 1 - 2e-5. The same holds for which tenths follow
// which.
TEST(Shuffler, ManyItemsGetAUniformOrder) {
  constexpr int tenth = 5000;
  std::vector<int> items(10 * tenth);
  std::iota(items.begin(), items.end(), 0);
  const std::vector<int> sorted = items;
  Rng rng(1);
  Shuffler()(items, rng);
  std::array<std::array<double, 100>, 2> tables{};
  for (int place = 0; place < std::ssize(items); ++place) {
    ++tables[0][items[place] / tenth * 10 + place / tenth];
    ++tables[1][items[place] / tenth * 10 + items[(place + 1) % items.size()] / tenth];
  }
  for (const std::array<double, 100>& counts : tables) {
    const double statistic = 100 * moments_of(counts).variance / moments_of(counts).mean;
    EXPECT_THAT(statistic, testing::AllOf(testing::Gt(37), testing::Lt(148)));
  }
  std::ranges::sort(items);
  EXPECT_EQ(items, sorted);
}

}  // namespace
}  // namespace hone::test
