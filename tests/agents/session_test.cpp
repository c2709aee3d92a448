#include <ATen/Context.h>
#include <ATen/Parallel.h>

#include <hone/agents/session.hpp>
#include <set>
#include <thread>

#include "agents/tensor/torch_scope.hpp"
#include "core/base/rows.hpp"
#include "tests/support/agents.hpp"

namespace hone::test {
namespace {

std::vector<std::uint8_t> file_of(const Policy& policy) {
  TensorFile file;
  policy.save(file);
  return file.bytes();
}

// In an empty working folder, so that any stray file shows.
class Sessions : public testing::Test {
 protected:
  Sessions() { std::filesystem::current_path(folder_.path()); }
  ~Sessions() override { std::filesystem::current_path(before_); }

  static SessionOptions options(std::vector<std::string> more = {}) {
    more.insert(more.begin(),
                {"steps=1024", "n_steps=64", "n_epochs=2", "net_arch=[8]", "lr_schedule=linear",
                 "log_every=128", "eval_every=256", "eval_episodes=1", "final_eval_episodes=2"});
    return {.settings = more};
  }

  std::filesystem::path before_ = std::filesystem::current_path();
  TemporaryFolder folder_;
  std::unique_ptr<EnvFactory> env_ = open_env("Pendulum").factory;
};

TEST_F(Sessions, LearningInPartsAndActingBetweenGivesThePolicyOfOneRunAndWritesNothing) {
  Session session("ppo", *env_, options());
  const std::vector<float> obs{1, 0, 2, 0, 1, -1};
  std::vector<float> earlier(2);
  std::vector<float> later(2);
  EXPECT_EQ(session.learn(100), Session::Stop::steps);
  EXPECT_EQ(session.steps(), 128);
  session.act({obs}, earlier);
  EXPECT_EQ(session.learn(), Session::Stop::steps);
  session.act({obs}, later);
  EXPECT_NE(earlier, later);
  EXPECT_EQ(later[1], Actor(*session.policy()).act(std::span(obs).last(3))[0]);
  const TrainResult result = session.finish();
  EXPECT_TRUE(result.finished);
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
  EXPECT_THAT([&] { session.learn(); }, fails_with<std::logic_error>("has finished"));

  const TrainResult whole = train("ppo", *env_, {.settings = options().settings});
  EXPECT_EQ(file_of(*result.policy), file_of(*whole.policy));
  EXPECT_EQ(result.score->mean(), whole.score->mean());
}

TEST_F(Sessions, LearningPastTheBudgetRaisesItInTheRunFolderToo) {
  SessionOptions with_folder = options();
  with_folder.out = "run";
  with_folder.resume = true;
  {
    Session session("ppo", *env_, with_folder);
    session.learn();
    session.learn(0);
    EXPECT_EQ(session.budget(), 1024);
    session.learn(256);
    EXPECT_THAT([&] { Session("ppo", *env_, with_folder); }, fails_with("another process"));
    EXPECT_THAT([&] { session.learn(-1); }, fails_with("not -1"));
    EXPECT_EQ(file_of(*load_policy("run/policy.safetensors")), file_of(*session.policy()));
  }
  with_folder.settings.clear();
  const Session resumed("ppo", *env_, with_folder);
  EXPECT_EQ(resumed.steps(), 1280);
  EXPECT_EQ(resumed.budget(), 1280);
}

TEST_F(Sessions, ASavedSessionResumesExactlyAndStaysAsItWas) {
  Session session("ppo", *env_, options());
  session.learn(512);
  session.save("saved");
  const std::string saved = contents_of("saved/checkpoint.safetensors");
  session.learn();
  EXPECT_EQ(contents_of("saved/checkpoint.safetensors"), saved);
  EXPECT_TRUE(std::filesystem::exists("saved/best.safetensors"));
  EXPECT_THAT([&] { session.save("saved"); }, fails_with("already holds a run"));

  Session resumed("ppo", *env_, {.out = "saved", .resume = true});
  EXPECT_EQ(resumed.steps(), 512);
  resumed.learn();
  EXPECT_EQ(file_of(*resumed.policy()), file_of(*session.policy()));
}

TEST_F(Sessions, ACallbackOrAnInterruptEndsOnlyOneStretch) {
  std::optional<Session> session;
  SessionOptions watched = options();
  watched.on_log = [&](const LogPoint& log) {
    EXPECT_THAT([&] { session->learn(); }, fails_with<std::logic_error>("its own on_log"));
    if (log.step == 256) {
      std::thread([&] { session->interrupt(); }).join();
    }
    return log.step == 128 ? Next::stop : Next::go_on;
  };
  session.emplace("ppo", *env_, watched);
  EXPECT_EQ(session->learn(), Session::Stop::callback);
  EXPECT_EQ(session->steps(), 128);
  EXPECT_EQ(session->learn(), Session::Stop::interrupt);
  EXPECT_EQ(session->steps(), 256);
  EXPECT_EQ(session->learn(), Session::Stop::steps);
  session->interrupt();
  EXPECT_FALSE(session->finish().score);
}

TEST_F(Sessions, AfterANanTheLastGoodPolicyIsLeft) {
  Script script = counting(5);
  script.step = [steps = std::make_shared<int>()](Moment&, Action) {
    return StepResult{++*steps > 300 ? NAN : 1.0};
  };
  Scripted env(script);
  SessionOptions watched = options({"eval_every=0"});
  std::vector<std::uint8_t> latest;
  watched.on_log = [&](const LogPoint& log) {
    latest = log.step == 128 ? file_of(*log.policy) : latest;
    return Next::go_on;
  };
  Session session("ppo", env, watched);
  EXPECT_THAT([&] { session.learn(); },
              fails_with<NumericError>("the session holds the last good policy, from step 128"));
  EXPECT_EQ(file_of(*session.policy()), latest);
  EXPECT_THAT([&] { session.learn(); }, fails_with<std::logic_error>("cannot go on"));
  EXPECT_THAT([&] { session.save("run"); }, fails_with<std::logic_error>("cannot go on"));
}

TEST_F(Sessions, LibTorchHasTheRunsThreadsInARoundAndTheHostsOutside) {
  const int outer = at::get_num_threads();
  at::set_num_threads(3);
  std::set<int> in_rounds;
  Script script = counting(5);
  script.step = [&](Moment&, Action) {
    in_rounds.insert(at::get_num_threads());
    return StepResult();
  };
  Scripted env(script);
  SessionOptions watched =
      options({"steps=256", "eval_every=0", "backend=torch", "torch_threads=2"});
  watched.on_log = [](const LogPoint& log) {
    save_policy(*log.policy, "policy");
    Actor(*load_policy("policy")).act(std::vector<float>{0});
    EXPECT_EQ(at::get_num_threads(), 3);
    return Next::go_on;
  };
  Session("ppo", env, watched).learn();
  EXPECT_THAT(in_rounds, ElementsAre(2));
  EXPECT_EQ(at::get_num_threads(), 3);
  std::thread([] { EXPECT_EQ(at::get_num_threads(), 3); }).join();
  at::set_num_threads(outer);
}

TEST(TorchScopes, TurnCudnnsTf32OffUntilTheLastOneEnds) {
  const auto allows = [] { return at::globalContext().allowTF32CuDNN(at::Float32Op::RNN); };
  ASSERT_TRUE(allows());
  {
    const TorchScope outer(1, TorchScope::Cuda::exact);
    {
      const TorchScope inner(1, TorchScope::Cuda::exact);
    }
    EXPECT_FALSE(allows());
  }
  EXPECT_TRUE(allows());
}

// Three steps of three environments, with samples, masks and states.
void expect_batches_to_act_as_rows(Policy& policy, const EnvSpec& spec) {
  constexpr std::size_t rows = 3;
  const std::size_t options = spec.masked ? spec.action.options() : 0;
  std::vector<float> obs(rows * spec.observation.size());
  std::vector<std::uint8_t> masks(rows * options);
  std::array<std::vector<float>, 2> states;
  std::array<std::vector<float>, 2> actions;
  states.fill(std::vector<float>(rows * policy.state_size()));
  actions.fill(std::vector<float>(rows * spec.action.size()));
  std::array<Rng, 3> rngs;
  for (int step = 0; step < 3; ++step) {
    std::ranges::generate(masks, [&] { return rngs[2].below(3) > 0; });
    for (std::size_t row = 0; row < rows; ++row) {
      const auto part = [=](auto& all) { return row_of(all, row, all.size() / rows); };
      spec.observation.sample(rngs[2], part(obs));
      policy.act({part(obs), part(masks), part(states[0])}, part(actions[0]), rngs.data());
    }
    policy.act_batch({obs, masks, states[1]}, actions[1], &rngs[1]);
    EXPECT_THAT(actions[1], Pointwise(FloatNear(1e-5), actions[0]));
    EXPECT_THAT(states[1], Pointwise(FloatNear(1e-5), states[0]));
  }
}

TEST(Batches, GetTheActionsAndStatesThatTheirRowsGetAlone) {
  for (const auto& [agent, id, settings] :
       {std::array<std::string, 3>{"ppo", "Pendulum",
                                   "recurrent=lstm recurrent_size=4 frame_stack=2"},
        {"ppo", "Pendulum", "use_sde=true recurrent=gru recurrent_size=4"},
        {"ppo", "TicTacToe", "ortho_init=false"},
        {"sac", "Pendulum", "net_arch=[8]"},
        {"rainbow", "Catch", "n_heads=2 prior_scale=1 frame_stack=3"},
        {"qtable", "FrozenLake", "frame_stack=2"},
        {"alphazero", "TicTacToe", ""}}) {
    SCOPED_TRACE(concat(agent, " ", settings));
    const OpenedEnv env = open_env(id);
    expect_batches_to_act_as_rows(*Learner(agent, *env.factory, settings).agent->policy(),
                                  env.factory->spec());
  }
}

TEST(Batches, OfTheWrongSizeAreRefused) {
  const OpenedEnv env = open_env("CartPole");
  const auto policy = Learner("ppo", *env.factory, "frame_stack=2").agent->policy();
  const auto act = [&](int obs, int states, int actions, int masks = 0) {
    return [=, &policy] {
      std::vector<float> state(states);
      std::vector<float> chosen(actions);
      policy->act_batch({std::vector<float>(obs), std::vector<std::uint8_t>(masks, 1), state},
                        chosen, nullptr);
    };
  };
  EXPECT_THAT(act(7, 8, 2), fails_with("rows of 4 observed values, not 7"));
  EXPECT_THAT(act(8, 8, 1), fails_with("needs 2 action elements, not 1"));
  EXPECT_THAT(act(8, 0, 2), fails_with("needs 8 state elements, not 0"));
  EXPECT_THAT(act(8, 8, 2, 2), fails_with("needs 4 mask entries, not 2"));
  EXPECT_NO_THROW(act(0, 0, 0)());
}

}  // namespace
}  // namespace hone::test
