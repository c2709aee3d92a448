#include <hone/agents/hosted_training.hpp>
#include <hone/envs/envs.hpp>

#include "tests/support/helpers.hpp"
#include "tests/support/players.hpp"

namespace hone::test {
namespace {

class Hosted : public testing::Test {
 protected:
  TrainOptions options(const std::string& out) const {
    return {.settings = {"steps=600", "eval_every=0", "final_eval_episodes=2"},
            .out = folder / out,
            .resume = true};
  }

  // Serves at most that many requests.
  void serve(HostedTraining& training, int requests = 1'000'000) {
    std::vector<float> obs(4);
    while (requests-- > 0) {
      const auto request = training.next();
      if (!request) {
        return;
      }
      if (request->is_reset) {
        simulator->reset(request->seed, obs);
        training.answer(obs);
      } else {
        const StepResult result = simulator->step(request->action, obs);
        training.answer(obs, result);
      }
    }
  }

  TemporaryFolder folder;
  OpenedEnv env = open_env("CartPole");
  std::unique_ptr<Env> simulator = env.factory->make();
};

TEST_F(Hosted, AStoppedRunResumesToThePolicyOfAnOrdinaryOne) {
  const TrainResult ordinary = train("dqn", *env.factory, options("ordinary"));
  {
    HostedTraining training("dqn", env.factory->spec(), options("hosted"));
    serve(training, 300);
    training.stop();
    serve(training);
    EXPECT_LT(training.result().steps, 310);
    EXPECT_FALSE(training.result().score);
  }
  HostedTraining training("dqn", env.factory->spec(), options("hosted"));
  serve(training);
  EXPECT_EQ(training.result().score->mean(), ordinary.score->mean());
  EXPECT_EQ(contents_of(folder / "hosted/policy.safetensors"),
            contents_of(folder / "ordinary/policy.safetensors"));
}

TEST_F(Hosted, ManyCharactersInOneLoopLearnAsInAnOrdinaryRun) {
  const QuizRules rules{.echoes = 3, .nexts = 2, .has_turnover = true, .windfall = 1};
  const auto options_for = [&](const std::string& out) {
    TrainOptions given = options(out);
    given.settings.insert(given.settings.end(), {"n_steps=20", "central_critic=true"});
    return given;
  };
  const TrainResult ordinary = train("ppo", *quiz(rules), options_for("ordinary"));
  Quiz world(rules);
  MultiAgentEnvSpec spec = world.spec();
  EXPECT_THAT([&] { HostedTraining("ppo", spec); }, fails_with("cannot call a script"));
  spec.roles[0].has_script = spec.roles[1].has_script = false;
  HostedTraining training("ppo", spec, options_for("hosted"));
  while (const auto request = training.next()) {
    if (request->is_reset) {
      world.reset(request->seed, training.players());
    } else {
      world.step(training.players());
    }
    world.write_state(training.state());
    training.answer();
  }
  EXPECT_EQ(training.result().score->mean(), ordinary.score->mean());
  EXPECT_EQ(contents_of(folder / "hosted/policy.safetensors"),
            contents_of(folder / "ordinary/policy.safetensors"));
}

TEST_F(Hosted, TheSimulatorGetsTheProgressAndGivesMetricsAndALearningSignal) {
  TrainOptions given = options("run");
  given.settings.emplace_back("run.info_keywords=level");
  LogPoint last;
  given.on_log = [&](const LogPoint& log) {
    last = log;
    return Next::go_on;
  };
  HostedTraining training("a2c", env.factory->spec(), given);
  double level = -1;
  while (const auto request = training.next()) {
    if (request->is_reset) {
      level = training.progress();
    } else {
      training.step_info().set("level", level);
      training.set_learning_signal({-3});
    }
    training.answer(std::vector<float>(4), {5, true});
  }
  // Of the last 100 episodes, each of which started one step before the one that it took.
  EXPECT_NEAR(last["rollout/level"], 548.5 / 600, 1e-9);
  EXPECT_EQ(last["rollout/ep_rew_mean"], 5);
  EXPECT_EQ(training.result().score->mean_info("level"), 1);
  EXPECT_LT(training.result().score->episodes[0].predicted_value, 0);
}

TEST_F(Hosted, TheSimulatorGivesRewardsForOtherGoals) {
  env = open_env("BitFlip");
  configure(*env.factory, "env.n_bits=2");
  simulator = env.factory->make();
  const auto with_hindsight = [&](const std::string& out) {
    TrainOptions given = options(out);
    given.settings.emplace_back("her=true");
    return given;
  };
  HostedTraining training("dqn", env.factory->spec(), with_hindsight("hosted"));
  training.set_goal_signal(
      [&](auto achieved, auto desired) { return simulator->goal_signal(achieved, desired); });
  serve(training);
  train("dqn", *env.factory, with_hindsight("ordinary"));
  EXPECT_EQ(contents_of(folder / "hosted/policy.safetensors"),
            contents_of(folder / "ordinary/policy.safetensors"));
}

TEST_F(Hosted, TheSimulatorMayLeaveAtAnyTime) {
  for (const int requests : {0, 1, 50}) {
    HostedTraining training("dqn", env.factory->spec(), options("run"));
    serve(training, requests);
    EXPECT_THROW(training.result(), std::logic_error);
  }
  EXPECT_TRUE(std::filesystem::exists(folder / "run/checkpoint.safetensors"));
}

TEST_F(Hosted, MistakesAreThrownOnTheSimulatorsThread) {
  HostedTraining crowded("ppo", env.factory->spec(), {.settings = {"n_envs=2"}});
  EXPECT_THAT([&] { crowded.next(); }, fails_with("one instance only"));

  HostedTraining training("dqn", env.factory->spec(), options("run"));
  ASSERT_TRUE(training.next());
  EXPECT_THROW(training.next(), std::logic_error);
  EXPECT_THAT([&] { training.answer(std::vector<float>(3)); }, fails_with("needs 4 observed"));
  training.answer(std::vector<float>(4, NAN));
  EXPECT_THAT([&] { training.next(); }, fails_with<NumericError>("NaN"));
}

}  // namespace
}  // namespace hone::test
