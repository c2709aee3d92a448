// All that shares memory between threads. scripts/sanitize runs it under ThreadSanitizer.

#include <hone/core/evaluate.hpp>
#include <latch>
#include <set>

#include "core/thread_pool.hpp"
#include "tests/support/agents.hpp"
#include "tests/support/games.hpp"

namespace hone::test {
namespace {

TEST(ThreadPool, EachItemRunsOnceInEveryLoop) {
  ThreadPool pool(3);
  std::vector<int> runs(7);
  for (int loop = 0; loop < 4000; ++loop) {
    pool.for_each(loop % 8, [&](int item, int /*thread*/) { ++runs[item]; });
  }
  EXPECT_THAT(runs, ElementsAre(3500, 3000, 2500, 2000, 1500, 1000, 500));
}

TEST(ThreadPool, WorkersWakeFromSleepAndTheLowestFailureIsRethrown) {
  ThreadPool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::latch all_inside(3);
  const auto fail = [&](int item, int /*thread*/) {
    all_inside.arrive_and_wait();
    if (item > 0) {
      throw InputError(concat("item ", item));
    }
  };
  EXPECT_THAT([&] { pool.for_each(3, fail); }, fails_with("item 1"));
  EXPECT_NO_THROW(pool.for_each(3, [](int, int) {}));
}

TEST(Threads, TheirNumberChangesNoBitOfTrainingOrEvaluation) {
  const auto env = find_env("LunarLander").factory();
  const auto result = [&](int threads) {
    Learner learner("ppo", *env, "n_envs=8 n_steps=100 n_epochs=1 norm_obs=true",
                    {.threads = threads});
    const Evaluation score =
        evaluate(*learner.train(1600).agent->policy(), *env, {.episodes = 6, .threads = threads});
    return std::pair(learner.policy_bytes(), score.mean());
  };
  EXPECT_EQ(result(3), result(1));
}

TEST(Threads, TheirNumberChangesNoBitOfSelfPlay) {
  for (const auto& [agent, game, settings] :
       {std::tuple("alphazero", "",
                   "n_envs=20 search_batch=6 simulations=6 learning_starts=0 batch_size=8 "
                   "eval_simulations=4"),
        {"ppo", "env.pool_size=2 env.pool_every=100", "n_envs=16 n_steps=8 n_epochs=1"}}) {
    const Arena arena("ConnectFour", game);
    const auto result = [&](int threads) {
      Learner learner(agent, *arena.env, settings, {.threads = threads});
      const Evaluation match = evaluate(*learner.train(900).agent->policy(), *arena.env,
                                        {.episodes = 6, .threads = threads});
      return std::pair(learner.policy_bytes(), match.mean_length());
    };
    EXPECT_EQ(result(3), result(1)) << agent;
  }
}

class A3cWorkers : public testing::TestWithParam<Backend> {};

// One worker is held inside its environment until the other has taken a hundred rollouts, which
// workers in lockstep could never do.
TEST_P(A3cWorkers, DoNotWaitForEachOther) {
  std::atomic<int> steps = 0;
  std::atomic<int> seen_by_the_held = 0;
  const Scripted env({.step = [&](Moment&, Action) {
    if (steps++ == 0) {
      for (int tries = 0; steps < 500 && tries < 60'000; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      seen_by_the_held = steps.load();
    }
    return StepResult();
  }});
  Learner learner("a3c", env, "n_workers=2 net_arch=[4]", {GetParam()});
  EXPECT_EQ(learner.train(1000).progress.updates, 200);
  EXPECT_GE(seen_by_the_held, 500);
  EXPECT_EQ(steps, 1000);
}

TEST_P(A3cWorkers, LearnTogetherAndResume) {
  const Scripted env(
      {.step =
           [](Moment& now, Action action) {
             return StepResult{action[0] == now.obs[0] - 1000 ? 1.0 : 0.0, true};
           },
       .reset = [](Moment& now) { now.obs[0] = static_cast<float>(1000 + now.rng.below(2)); }});
  for (const std::string optimizer : {"rmsprop", "adam"}) {
    const std::string settings =
        "n_workers=3 n_envs=4 net_arch=[8] learning_rate=0.01 norm_obs=true norm_reward=true "
        "optimizer=" +
        optimizer;
    Learner first("a3c", env, settings, {GetParam()});
    TensorFile checkpoint;
    first.train(8000, 3000).agent->archive(Archive::saving(checkpoint));
    Learner second("a3c", env, settings, {GetParam()});
    second.agent->archive(Archive::loading(checkpoint));
    EXPECT_EQ(second.policy_bytes(), first.policy_bytes());
    second.progress = first.progress;
    EXPECT_EQ(evaluate(*second.train(8000).agent->policy(), env, {}).mean(), 1);
    const auto metrics = take_metrics(second.progress);
    for (const std::string tag :
         {"value_loss", "policy_loss", "entropy", "grad_norm", "weight_norm"}) {
      EXPECT_NE(metrics.at("train/" + tag), 0) << tag;
    }
  }
}

TEST_P(A3cWorkers, LongRolloutsStillLeaveWorkForEach) {
  Learner learner("a3c", Scripted(counting(5)), "n_workers=2 n_steps=20 round_steps=10",
                  {GetParam()});
  EXPECT_EQ(learner.train(1000, 1).progress.updates, 6);
}

TEST_P(A3cWorkers, ShareAPoolOfOpponents) {
  const Arena arena("TicTacToe", "env.pool_size=2 env.pool_every=300");
  Learner learner("a3c", *arena.env, "n_workers=3 net_arch=[8] round_steps=300 frame_stack=2",
                  {GetParam()});
  EXPECT_EQ(learner.train(1500).progress.updates, 300);
}

TEST_P(A3cWorkers, OneWorkersFailureEndsTheRound) {
  const Scripted env(
      {.step = [](Moment& now, Action) { return StepResult{now.step == 30 ? NAN : 0}; }});
  Learner learner("a3c", env, "n_workers=3", {GetParam()});
  EXPECT_THAT([&] { learner.train(1000); }, fails_with<NumericError>("gave a reward"));
}

INSTANTIATE_TEST_SUITE_P(, A3cWorkers, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
