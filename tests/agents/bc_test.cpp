// Behavioural cloning, and going on from a clone.

#include <hone/core/evaluate.hpp>
#include <numbers>

#include "core/eval/trajectories.hpp"
#include "core/run/graph_tally.hpp"
#include "tests/agents/devices.hpp"
#include "tests/agents/families.hpp"

namespace hone::test {
namespace {

const std::string brief_cloning = "net_arch=[6] batch_size=4 gradient_steps=2 ";

// Random episodes of a task, in a file.
struct Recorded {
  explicit Recorded(Script script) : env(std::move(script)) {
    write_trajectories(env, nullptr, folder / "steps.csv", {.episodes = 6});
  }
  Learner cloner(const std::string& settings, const Compute& compute = {.threads = 1}) const {
    return {"bc", env, concat("data=", (folder / "steps.csv").string(), " ", settings), compute};
  }

  Scripted env;
  TemporaryFolder folder;
};

// A file of 20 episodes that show 0 or 1 at random. `actions(sign, sign before)` gives the fields.
struct Signs {
  Signs(const Space& action, const std::function<std::string(int, int)>& actions)
      : env({{Space::box({0}, {1}), action, 5}, [](Moment&, Action) { return StepResult(); }}) {
    std::string text = "episode,step,obs_0";
    for (int i = 0; i < action.size(); ++i) {
      text += concat(",action_", i);
    }
    Rng rng(1);
    for (int row = 0, before = 0; row < 100; ++row) {
      const int sign = rng.below(2);
      text += concat("\n", row / 5, ",", row % 5, ",", sign, ",", actions(sign, before));
      before = row % 5 == 4 ? 0 : sign;
    }
    data = concat("net_arch=[8] learning_rate=0.03 data=", folder.write("a.csv", text).string());
  }

  Scripted env;
  TemporaryFolder folder;
  std::string data;
};

std::vector<float> action_for(const Learner& learner, float sign) {
  return listed(Actor(*learner.agent->policy()).act({&sign, 1}).values());
}

TensorFile saved_policy_of(const Learner& learner) {
  TensorFile saved;
  learner.agent->policy()->save(saved);
  return saved;
}

class Cloning : public testing::TestWithParam<Compute> {};

TEST_P(Cloning, LearnsEachPartOfAMixedActionInTheTasksOrderAndUnits) {
  const Signs signs(mixed_action,
                    [](int sign, int) { return sign == 0 ? "2,-1500,0,1" : "0,500,1,4"; });
  Learner clone("bc", signs.env, signs.data + " norm_obs=true gradient_steps=2", GetParam());
  clone.train(8000);
  EXPECT_THAT(action_for(clone, 0), ElementsAre(2, FloatNear(-1500, 50), 0, 1));
  EXPECT_THAT(action_for(clone, 1), ElementsAre(0, FloatNear(500, 50), 1, 4));
}

INSTANTIATE_TEST_SUITE_P(, Cloning, every_placement(), placement_suffix);

TEST(Bc, StacksFramesWithinEpisodesAsItsPolicyDoes) {
  const Signs signs(Space::discrete(2), [](int, int before) { return concat(before); });
  Learner blind("bc", signs.env, signs.data);
  EXPECT_GT(take_metrics(blind.train(8000).progress).at("train/validation_loss"), 0.4);
  Learner clone("bc", signs.env, signs.data + " frame_stack=2");
  EXPECT_LT(take_metrics(clone.train(8000).progress).at("train/validation_loss"), 0.01);
  Actor actor(*clone.agent->policy());
  for (float before = 0; const float sign : {1.0F, 1.0F, 0.0F, 0.0F, 1.0F, 0.0F}) {
    EXPECT_EQ(actor.act({&sign, 1})[0], std::exchange(before, sign));
  }
}

// Each episode has an observation and an action of its own, so one that is held out stays unknown.
TEST(Bc, HoldsOutWholeEpisodesAndNeverLearnsFromThem) {
  const Scripted env(Script{{Space::discrete(4), Space::discrete(4)}});
  std::string text = "episode,step,obs_0,action_0\n";
  for (int row = 0; row < 40; ++row) {
    text += concat(row % 4, ",", row / 4, ",", row % 4, ",", row % 4, "\n");
  }
  const TemporaryFolder folder;
  Learner clone("bc", env,
                "net_arch=[] learning_rate=0.1 validation_fraction=0.25 data=" +
                    folder.write("a.csv", text).string());
  const double logged = take_metrics(clone.train(4000).progress).at("train/validation_loss");
  std::vector<double> losses;
  for (const int sign : {0, 1, 2, 3}) {
    losses.push_back(-std::log(clone.inspect({static_cast<float>(sign)}).preferences[sign]));
  }
  std::ranges::sort(losses);
  EXPECT_LT(losses[2], 0.05);
  EXPECT_GT(losses[3], 2 * std::numbers::ln2);
  EXPECT_NEAR(logged, losses[3], 1e-4);
}

TEST(Bc, TheFusedLossAndItsUpdatesAreTheDefinitions) {
  for (const Space& action : {Space::multi_discrete({3, 2}), Space::box({2}, {6}), mixed_action}) {
    const Recorded recorded(task_for("", action));
    const auto metrics_on = [&](Backend backend) {
      const std::string settings = brief_cloning + "ent_coef=0.3 optimizer=sgd learning_rate=0.05";
      return take_metrics(recorded.cloner(settings, {backend, "cpu", 1}).train(80).progress);
    };
    const std::map<std::string, double> fused = metrics_on(Backend::fused);
    for (const auto& [tag, value] : metrics_on(Backend::torch)) {
      EXPECT_NEAR(fused.at(tag), value, 1e-4) << tag << " of " << action.describe();
    }
  }
}

TEST(Bc, EachPairOfOptionsResumesExactlyAndGivesPpoItsActor) {
  for (std::size_t one = 0; one < observation_options.size(); ++one) {
    for (std::size_t other = one; other < observation_options.size(); ++other) {
      const std::string options = observation_options[one] + " " + observation_options[other];
      SCOPED_TRACE(options);
      const Recorded recorded(task_for(options, mixed_action, true));
      const auto make = [&] { return recorded.cloner(brief_cloning + options); };
      EXPECT_TRUE(resumes_exactly(make, 60, 0.6));
      Learner clone = make();
      Learner heir("ppo", recorded.env, "net_arch=[6] n_steps=6 critic_arch=[3] " + options);
      heir.agent->init_from(saved_policy_of(clone.train(30)));
      const EvalOptions few{.episodes = 2, .stochastic = true, .threads = 1};
      EXPECT_EQ(evaluate(*heir.agent->policy(), recorded.env, few).mean(),
                evaluate(*clone.agent->policy(), recorded.env, few).mean());
    }
  }
}

Compute with_graphs(bool graphs) {
  return {.device = accelerator(),
          .threads = 1,
          .cuda_graphs = graphs,
          .graph_tally = std::make_shared<GraphTally>()};
}

// Trains the learners of `make` with and without graphs.
void expect_graphs_to_change_nothing(const std::function<Learner(const Compute&)>& make) {
  const Compute replaying = with_graphs(true);
  Learner with = make(replaying);
  Learner without = make(with_graphs(false));
  EXPECT_TRUE(with.train(120).policy_bytes() == without.train(120).policy_bytes());
  EXPECT_EQ(take_metrics(with.progress), take_metrics(without.progress));
  EXPECT_FALSE(replaying.graph_tally->failed);
  EXPECT_GT(replaying.graph_tally->replays, with.progress.updates / 2);
}

TEST(Bc, GraphsChangeNothing) {
  const Recorded recorded(task_for("", mixed_action, true));
  expect_graphs_to_change_nothing([&](const Compute& compute) {
    return recorded.cloner(brief_cloning + "frame_stack=2 norm_obs=true validation_fraction=0.4",
                           compute);
  });
}

TEST(Bc, SacStartsNearTheCloneAndHoldsItWhileTheCriticsWarmUp) {
  const Signs signs(Space::box({-0.5, 0}, {1.5, 1000}),
                    [](int sign, int) { return sign == 0 ? "-0.25,500" : "1,900"; });
  Learner clone("bc", signs.env, signs.data);
  const TensorFile saved = saved_policy_of(clone.train(16'000));
  const std::string settings =
      brief_replay + "net_arch=[8] activation=tanh bc_critic_warmup=12 bc_decay_steps=8";
  for (const char* agent : {"sac", "tqc"}) {
    const auto make = [&](const Compute& compute = {.threads = 1}) {
      Learner heir(agent, signs.env, settings, compute);
      heir.agent->init_from(saved);
      return heir;
    };
    Learner heir = make();
    const std::vector<float> first = action_for(heir, 0);
    EXPECT_THAT(first, ElementsAre(FloatNear(-0.25, 0.05), FloatNear(500, 25)));
    EXPECT_THAT(action_for(heir, 1), ElementsAre(FloatNear(1, 0.1), FloatNear(900, 25)));
    const std::optional<float> value = heir.inspect({0}).value;
    EXPECT_EQ(action_for(heir.train(120, 56), 0), first);
    EXPECT_EQ(heir.progress.updates, 12);
    EXPECT_NE(heir.inspect({0}).value, value);
    EXPECT_NE(action_for(heir.train(120, 60), 0), first);
    expect_graphs_to_change_nothing(make);

    // A run that is resumed is not told of the clone again.
    TensorFile checkpoint;
    Learner paused = make();
    paused.train(120, 4).agent->archive(Archive::saving(checkpoint));
    Learner resumed(agent, signs.env, settings);
    resumed.agent->archive(Archive::loading(checkpoint));
    resumed.progress = paused.progress;
    EXPECT_TRUE(resumed.train(120).policy_bytes() == heir.train(120).policy_bytes());
  }
  EXPECT_THAT([&] { Learner("sac", signs.env, brief_replay).agent->init_from(saved); },
              fails_with("it needs net_arch=[8] activation=tanh"));
  EXPECT_THAT([&] { Learner("td3", signs.env, brief_replay).agent->init_from(saved); },
              fails_with("it is a clone"));
}

// The clone takes 0, and the reward rises with the action.
TEST(Bc, ThePullKeepsSacNearTheCloneUntilItFades) {
  const Signs signs(Space::box({-1}, {1}), [](int, int) { return "0"; });
  Learner clone("bc", signs.env, signs.data);
  const TensorFile saved = saved_policy_of(clone.train(4000));
  const Scripted env({signs.env.spec(),
                      [](Moment&, Action action) { return StepResult{1000 * action[0], true}; }});
  const auto action_under = [&](const std::string& pull) {
    Learner heir(
        "sac", env,
        "net_arch=[8] activation=tanh batch_size=16 learning_rate=0.01 bc_critic_warmup=50 " +
            pull);
    heir.agent->init_from(saved);
    return action_for(heir.train(350), 0)[0];
  };
  // A tenth of the way through, the radius is 0.11.
  EXPECT_THAT(action_under("bc_decay_steps=2000"), AllOf(testing::Gt(0.02), testing::Lt(0.15)));
  EXPECT_GT(action_under("bc_decay_steps=50"), 0.5);

  Learner heir("ppo", env, "net_arch=[8]");
  heir.agent->init_from(saved);
  EXPECT_NEAR(saved_policy_of(heir).get<float>("log_std")[0], std::log(0.4), 1e-6);
}

}  // namespace
}  // namespace hone::test
