#include <hone/agents/export.hpp>
#include <hone/agents/session.hpp>
#include <hone/core/role_policies.hpp>

#include "agents/buffers/rollout.hpp"
#include "core/games/match.hpp"
#include "core/players/role_rows.hpp"
#include "tests/support/agents.hpp"
#include "tests/support/players.hpp"

namespace hone::test {
namespace {

const std::string quiz_ppo =
    "net_arch=[16] n_envs=4 n_steps=20 batch_size=40 n_epochs=4 learning_rate=0.01 gamma=0 ";
const std::string quiz_replay =
    "net_arch=[16] n_envs=2 batch_size=32 train_freq=1 learning_rate=0.005 gamma=0 "
    "buffer_size=600 ";
const std::string quiz_memory = "recurrent=gru recurrent_size=8 ";

std::vector<std::string> words_of(std::string_view text) {
  const std::vector<std::string_view> words = split(trim(text), ' ');
  return {words.begin(), words.end()};
}

// The mean reward of each player's step, as a share of the best.
double share_right(const Policy& policy, const std::string& role, int shift) {
  double sum = 0;
  for (int cue = 0; cue < 3; ++cue) {
    const std::array obs{cue == 1 ? 1.0F : 0.0F, cue == 2 ? 1.0F : 0.0F};
    const float action = Actor(policy_of_role(policy, role)).act(obs).values()[0];
    sum += std::max(1.0 - std::abs(action - static_cast<float>((cue + shift) % 3)), 0.0);
  }
  return sum / 3;
}

struct SharedCase {
  std::string agent;
  std::string settings;
  bool is_continuous = false;
};

class SharedPolicy : public testing::TestWithParam<SharedCase> {
 protected:
  static Learner learner(const EnvFactory& env) {
    return {GetParam().agent, env, GetParam().settings};
  }
};

// Seven of eight rows have a player only now and then. Their placeholder looks like cue 0 and pays
// nothing, so learning from it would pull that cue's value far down.
TEST_P(SharedPolicy, LearnsFromPlayersThatComeAndGoAndNotFromTheirEmptyRows) {
  const auto env =
      quiz({.echoes = 8, .has_turnover = true, .is_continuous = GetParam().is_continuous});
  Learner trained = learner(*env);
  const std::unique_ptr<Policy> policy = trained.train(24'000).agent->policy();
  EXPECT_GT(share_right(*policy, "echo", 0), 0.9);
  std::vector<float> state(policy->state_size());
  EXPECT_NEAR(policy->inspect({std::array{0.0F, 0.0F}, {}, state}).value.value_or(0), 1, 0.15);
}

TEST_P(SharedPolicy, ResumesExactly) {
  const bool is_continuous = GetParam().is_continuous;
  const auto env = quiz({.echoes = 3,
                         .nexts = 2,
                         .has_turnover = true,
                         .is_masked = !is_continuous,
                         .is_continuous = is_continuous},
                        "env.role.next=random env.max_episode_steps=7");
  EXPECT_TRUE(resumes_exactly([&] { return learner(*env); }, 1500, 0.6));
}

INSTANTIATE_TEST_SUITE_P(
    Roles, SharedPolicy,
    testing::Values(
        SharedCase{"ppo", quiz_ppo + "norm_obs=true norm_reward=true"},
        SharedCase{"ppo", quiz_ppo + quiz_memory},
        SharedCase{"ppo", quiz_ppo + "rnd=true rnd_features=4 rnd_coef=0.01"},
        SharedCase{"a2c", "net_arch=[16] n_envs=2 gamma=0 learning_rate=0.003 lr_schedule=linear"},
        SharedCase{"pqn", quiz_ppo + quiz_memory}, SharedCase{"dqn", quiz_replay},
        SharedCase{"dqn", quiz_replay + "prioritized_replay=true n_steps=2 frame_stack=2"},
        SharedCase{"dqn", quiz_replay + quiz_memory + "sequence_length=4 burn_in=1"},
        SharedCase{"sac", quiz_replay + "ent_coef=0.02", true}),
    [](const auto& test) { return concat(test.param.agent, "_", test.index); });

TEST(Roles, NEnvsCountsInstancesAndStepsCountRows) {
  const auto env = quiz({.echoes = 3, .nexts = 2});
  Learner learner("ppo", *env, "n_envs=2 n_steps=10");
  EXPECT_EQ(learner.train(1).progress.steps, 2 * 10 * 5);
  EXPECT_EQ(learner.progress.episodes.size(), 2 * 5);
}

TEST(Roles, MinibatchesHoldOnlySequencesWithAPlayer) {
  Rollout rollout(4, 2, {.obs = 1, .actions = 1});
  rollout.skipped = {0, 1, 0, 1, 1, 1, 0, 1};
  std::vector<int> list;
  rollout.list_sequences(2, false, list);
  EXPECT_THAT(list, ElementsAre(0, 2, 6, 0));
  rollout.list_sequences(2, true, list);
  EXPECT_THAT(list, AllOf(testing::SizeIs(8), Each(testing::AnyOf(0, 2, 6))));
  std::ranges::fill(rollout.skipped, 1);
  rollout.list_sequences(2, false, list);
  EXPECT_TRUE(list.empty());
}

TEST(Roles, ARoleThatNeverHasAPlayerLearnsNothing) {
  const auto env =
      quiz({.echoes = 1,
            .nexts = 1,
            .meddle = [](std::span<PlayerState> players) { players[1].present = false; }},
           "env.role.echo=scripted");
  for (const auto& [agent, settings] : {std::pair("ppo", quiz_ppo), {"dqn", quiz_replay}}) {
    EXPECT_EQ(Learner(agent, *env, settings).train(400).progress.updates, 0) << agent;
  }
}

class SeveralRoles : public testing::TestWithParam<std::tuple<Backend, std::string>> {
 protected:
  Learner learner() const {
    return {"ppo", *env, quiz_ppo + std::get<1>(GetParam()), {std::get<0>(GetParam()), "cpu", 1}};
  }

  std::unique_ptr<MultiFactory> env = quiz({.nexts = 3, .has_turnover = true});
};

TEST_P(SeveralRoles, EachLearnsItsOwnPolicyAndLogsItsOwnLosses) {
  Learner trained = learner();
  const std::unique_ptr<Policy> policy = trained.train(8000).agent->policy();
  EXPECT_EQ(share_right(*policy, "echo", 0), 1);
  EXPECT_EQ(share_right(*policy, "next", 1), 1);
  const std::map<std::string, double> logged = take_metrics(trained.progress);
  EXPECT_NE(logged.at("train/echo/value_loss"), logged.at("train/next/value_loss"));
}

TEST_P(SeveralRoles, ResumeExactly) {
  EXPECT_TRUE(resumes_exactly([&] { return learner(); }, 1200, 0.5));
}

INSTANTIATE_TEST_SUITE_P(
    Roles, SeveralRoles,
    testing::Combine(both_backends(),
                     testing::Values("", "central_critic=true norm_obs=true frame_stack=2",
                                     "central_critic=true " + quiz_memory)),
    [](const auto& test) { return concat(name_of(std::get<0>(test.param)), "_", test.index); });

TEST(Roles, ACentralCriticExplainsWhatOnlyTheStateShows) {
  const auto env = quiz({.windfall = 10});
  const auto explained = [&](const std::string& settings) {
    Learner learner("ppo", *env, quiz_ppo + settings);
    take_metrics(learner.train(9000, 8000).progress);
    return take_metrics(learner.train(9000).progress).at("train/explained_variance");
  };
  EXPECT_LT(explained(""), 0.1);
  EXPECT_GT(explained("central_critic=true"), 0.9);
}

TEST(Roles, ACentralCriticSeesTruncatedPlayersAsPresent) {
  const auto env = quiz({}, "env.max_episode_steps=1");
  const auto rows =
      RoleFactory(std::make_shared<TrainingSetup>(*env), 0, true).make_batch({.size = 2});
  EXPECT_THAT(listed(std::span(rows->step(std::vector<float>(2)).final_obs).last(2)),
              ElementsAre(1, 1));
}

TEST(Roles, EachRolesMetricsKeepTheirKind) {
  const auto env = quiz({.nexts = 1});
  Learner learner("ppo", *env, quiz_ppo + "lr_schedule=linear");
  EXPECT_EQ(take_metrics(learner.train(960).progress).at("train/next/learning_rate"), 0);
}

TEST(Roles, ACentralCriticsRunGoesOnFromItsOwnPolicy) {
  const auto env = quiz({.windfall = 1});
  const std::string settings = quiz_ppo + "central_critic=true norm_obs=true";
  Learner first("ppo", *env, settings);
  TensorFile saved;
  first.train(2000).agent->policy()->save(saved);
  Learner second("ppo", *env, settings, {.threads = 1}, 2);
  second.agent->init_from(saved);
  EXPECT_EQ(second.inspect({1, 0}).preferences, first.inspect({1, 0}).preferences);
  EXPECT_TRUE(resumes_exactly(
      [&] {
        Learner later("ppo", *env, settings);
        later.agent->init_from(saved);
        return later;
      },
      1000, 0.5));
}

TEST(Roles, SelfPlayBeatsTheScriptAndResumesExactlyWithItsPool) {
  const auto env = quiz({.echoes = 4, .is_symmetric = true}, "env.pool_every=300 env.pool_size=3");
  const auto learner = [&] { return Learner("ppo", *env, quiz_ppo + quiz_memory); };
  EXPECT_EQ(Tally(evaluate(*learner().train(4000).agent->policy(), *env, {.episodes = 20})).wins,
            20);
  EXPECT_TRUE(resumes_exactly(learner, 2400, 0.6));
}

TEST(Roles, ThePoolsMembersReallyPlay) {
  double rewards = 0;
  const auto env = quiz({.is_symmetric = true,
                         .meddle =
                             [&](std::span<PlayerState> players) {
                               rewards += players[0].result.reward + players[1].result.reward;
                             }},
                        "env.pool_every=400 env.pool_size=2");
  Learner learner("ppo", *env, quiz_ppo);
  learner.train(4800, 4000);
  rewards = 0;
  learner.train(4800);
  EXPECT_GT(rewards, 0.95 * 2 * 800);  // against a guesser it would be two thirds
}

class RoleRuns : public testing::Test {
 protected:
  TrainResult run(const std::string& name, const std::string& settings,
                  const std::string& agent = "ppo") {
    const auto env = quiz({.nexts = 1});
    Session session(agent, *env,
                    {.settings = words_of("steps=3000 eval_every=1500 final_eval_episodes=5 " +
                                          (agent == "ppo" ? quiz_ppo : quiz_replay) + settings),
                     .on_log =
                         [this](const LogPoint& log) {
                           last = log;
                           return Next::go_on;
                         },
                     .out = folder / name,
                     .resume = true,
                     .threads = 1});
    session.learn();
    return session.finish();
  }

  std::string policy_path(const std::string& name) const {
    return folder / name / "policy.safetensors";
  }

  std::vector<std::uint8_t> role_bytes(const std::string& name, const std::string& role) const {
    TensorFile file;
    policy_of_role(*load_policy(policy_path(name)), role).save(file);
    return file.bytes();
  }

  TemporaryFolder folder;
  LogPoint last;
};

TEST_F(RoleRuns, LogAndScoreEachRole) {
  const TrainResult result = run("both", "");
  EXPECT_EQ(result.score->mean_info("echo_return"), 10);
  EXPECT_EQ(result.score->mean_info("next_return"), 20);
  EXPECT_DOUBLE_EQ(result.score->mean(), 40.0 / 3);
  EXPECT_NEAR(last.metrics.at("rollout/next_return"), 20, 2);
  EXPECT_EQ(last.metrics.at("eval/echo_return"), 10);
  EXPECT_THAT(contents_of(folder / "both/monitor.csv"),
              HasSubstr("r,l,t,echo_return,next_return\n"));
  EXPECT_THAT([&] { Actor(*result.policy).act(std::array{0.0F, 0.0F}); },
              fails_with("policy_of_role"));
  EXPECT_THAT([&] { export_policy(*result.policy, folder / "all.onnx"); },
              fails_with("echo, next"));
}

TEST_F(RoleRuns, AFrozenRoleKeepsItsPolicyEvenOnceItsSourceIsGone) {
  run("first", "env.role.next=scripted", "dqn");
  const std::vector<std::uint8_t> echo = role_bytes("first", "echo");
  const std::string frozen = "env.role.echo=frozen init_from=" + policy_path("first");
  run("second", frozen + " steps=400");
  std::filesystem::remove_all(folder / "first");
  const TrainResult result = run("second", frozen);
  EXPECT_EQ(role_bytes("second", "echo"), echo);
  EXPECT_EQ(result.score->mean(), 20);
  EXPECT_EQ(result.score->mean_info("echo_return"), 10);
}

TEST_F(RoleRuns, ARunFillsARole) {
  run("first", "");
  const TrainResult result = run("second", "steps=80 env.role.next=" + (folder / "first").string());
  EXPECT_EQ(result.score->mean_info("next_return"), 20);
  EXPECT_THAT(dynamic_cast<const RolePolicies&>(*result.policy).roles(), ElementsAre("echo"));
}

TEST_F(RoleRuns, ACloneBelongsToItsRoleAlone) {
  const auto table = folder.write(
      "next.csv", "episode,step,obs_0,obs_1,action_0\n0,0,0,0,1\n0,1,1,0,2\n0,2,0,1,0\n");
  const auto env = quiz({.nexts = 1});
  Session cloning(
      "bc", *env,
      {.settings = {"data=" + table.string(), "env.role.echo=random", "validation_fraction=0",
                    "steps=1500", "learning_rate=0.01", "net_arch=[16]"},
       .out = folder / "clone"});
  cloning.learn();
  EXPECT_THAT(dynamic_cast<const RolePolicies&>(*cloning.finish().policy).roles(),
              ElementsAre("next"));
  const TrainResult later = run("later", "env.role.next=frozen init_from=" + policy_path("clone"));
  EXPECT_EQ(later.score->mean_info("next_return"), 20);
}

TEST_F(RoleRuns, EvaluationCanHaveOtherPlayers) {
  run("first", "");
  const auto training = quiz({.nexts = 1});
  const auto scoring = quiz({.nexts = 4});
  const auto session_with = [&](const std::string& settings) {
    return Session("ppo", *training,
                   {.settings = words_of(quiz_ppo + settings), .eval_env = &*scoring});
  };
  EXPECT_EQ(session_with("run.eval_env.role.echo=" + (folder / "first").string())
                .finish()
                .score->mean_info("echo_return"),
            10);
  EXPECT_THAT([&] { session_with("env.role.next=random"); },
              fails_with("nothing plays the role next"));
}

TEST_F(RoleRuns, WhatCannotTrainIsRefusedBeforeAnyFileIsWritten) {
  EXPECT_THAT([&] { run("x", "", "dqn"); }, fails_with("only ppo trains several roles"));
  EXPECT_THAT([&] { run("x", "env.role.echo=frozen"); }, fails_with("needs --init-from"));
  EXPECT_THAT([&] { run("x", "env.role.echo=random env.role.next=random"); },
              fails_with("no role learns"));
  EXPECT_THAT([&] { run("x", "env.role.next=random", "sac"); },
              fails_with("for the role echo, this agent needs continuous actions"));
  EXPECT_FALSE(std::filesystem::exists(folder / "x"));
  run("first", "steps=80 env.role.next=random");
  EXPECT_THAT([&] { run("x", "env.role.next=frozen init_from=" + policy_path("first")); },
              fails_with("no policy for the frozen role next"));
  EXPECT_THAT([] { Learner("ppo", *find_env("CartPole").factory(), "central_critic=true"); },
              fails_with("several simultaneous players"));
}

}  // namespace
}  // namespace hone::test
