#include "core/history/history.hpp"
#include "core/run/run_loop.hpp"
#include "tests/support/envs.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

// Takes ten steps a round. Its policy's value is the number of rounds so far.
class CountingAgent final : public Agent {
 public:
  CountingAgent(const EnvFactory& env, int failing_round)
      : spec_(env.spec()), envs_(env.make_batch({})), failing_round_(failing_round) {}

  void advance(Progress& progress) override {
    if (++rounds_ == failing_round_) {
      throw NumericError("the loss is NaN");
    }
    for (int step = 0; step < 10; ++step) {
      progress.count(envs_->step(std::vector<float>{0}));
    }
    progress.metrics.add("train/round", rounds_);
  }
  std::unique_ptr<Policy> policy() const override {
    return std::make_unique<FixedPolicy>(spec_, rounds_);
  }
  void archive(const Archive& archive) override {
    archive.value("rounds", rounds_);
    envs_->archive(archive.part("envs"));
  }
  void init_from(const TensorFile& /*policy*/) override {}
  Backend backend() const override { return Backend::fused; }

 private:
  EnvSpec spec_;
  std::unique_ptr<VecEnv> envs_;
  int failing_round_;
  int rounds_ = 0;
};

class RunTest : public testing::Test {
 protected:
  RunStatus go(int failing_round = 0) {
    CountingAgent agent(env_, failing_round);
    RunLoop loop(agent, env_, plan_);
    loop.open(folder_, std::exchange(has_begun_, true));
    loop.run(control_);
    return loop.status();
  }

  static float rounds_in(const std::filesystem::path& policy) {
    return TensorFile::read(policy).get<float>("value")[0];
  }

  std::vector<std::pair<double, double>> logged(const std::string& tag) const {
    std::vector<std::pair<double, double>> points;
    const std::vector<History> histories = read_histories(folder_.path());
    for (const Reading& point : histories[0].metrics.at(tag)) {
      points.emplace_back(point.step, point.value);
    }
    return points;
  }

  Scripted env_{counting(7)};
  TemporaryFolder temporary_;
  RunFolder folder_{temporary_.path()};
  RunPlan plan_{.settings = {.steps = 95, .log_every = 40, .eval_every = 80, .snapshot_every = 50},
                .config = R"({"agent": "a", "env": "e"})"};
  RunControl control_;
  bool has_begun_ = false;
  const std::vector<std::pair<double, double>> whole_log_{{40, 2.5}, {80, 6.5}, {100, 9.5}};
};

TEST_F(RunTest, AMetricOfTheEvaluationsOwnEnvironmentPicksTheBestPolicyAcrossAPause) {
  using enum TaskMetrics::Direction;
  for (const auto& [direction, best_round] : {std::pair{minimize, 2}, std::pair{maximize, 3}}) {
    const std::vector<double> costs{3, 1, 5, NAN, 2};
    std::size_t evaluations = 0;
    Script script = counting(7);
    script.info = [&](const Moment&, StepInfo& info) { info.set("cost", costs.at(evaluations++)); };
    const Scripted eval_env(script);
    plan_.settings = {.steps = 50, .eval_every = 10, .eval_episodes = 1};
    plan_.settings.metrics = {{"cost"}, "cost", direction};
    plan_.eval_env = &eval_env;
    has_begun_ = false;
    for (const int stop_at : {30, 50}) {
      control_.stop_at = stop_at;
      go();
    }
    EXPECT_EQ(rounds_in(folder_.best()), best_round);
    EXPECT_EQ(logged("eval/cost"),
              (std::vector<std::pair<double, double>>{{10, 3}, {20, 1}, {30, 5}, {50, 2}}));
  }
}

TEST_F(RunTest, LogsMeansEvaluatesAndKeepsSnapshots) {
  EXPECT_EQ(go().steps, 100);
  EXPECT_EQ(logged("train/round"), whole_log_);
  EXPECT_THAT(logged("eval/mean_reward"), ElementsAre(std::pair(80, 7), std::pair(100, 7)));
  EXPECT_THAT(logged("eval/predicted_value"), ElementsAre(std::pair(80, 8), std::pair(100, 10)));
  EXPECT_EQ(rounds_in(folder_.policy()), 10);
  EXPECT_EQ(rounds_in(folder_.snapshot(folder_.nearest_snapshot(60))), 5);
  EXPECT_EQ(folder_.nearest_snapshot(10), 0);
}

TEST_F(RunTest, APauseChangesNothing) {
  control_.stop_at = 55;
  EXPECT_EQ(go().steps, 60);
  control_.stop_at = 1000;
  EXPECT_EQ(go().steps, 100);
  EXPECT_EQ(logged("train/round"), whole_log_);
}

TEST_F(RunTest, WhatWasLoggedAfterTheCheckpointIsNotRepeated) {
  control_.stop_at = 20;
  go();
  control_.stop_at = 1000;
  EXPECT_THROW(go(10), NumericError);
  go();
  EXPECT_EQ(logged("train/round"), whole_log_);
  EXPECT_EQ(std::ranges::count(contents_of(folder_.monitor()), '\n'), 2 + 100 / 7);
  EXPECT_EQ(std::ranges::count(contents_of(folder_.evaluations()), '\n'), 2);
}

TEST_F(RunTest, PoliciesFromAfterTheCheckpointGoWithTheirLogs) {
  plan_.settings.eval_every = 20;
  control_.stop_at = 20;
  go();
  control_.stop_at = 1000;
  EXPECT_THROW(go(10), NumericError);
  EXPECT_EQ(rounds_in(folder_.best()), 8);
  control_.stop_at = 0;
  go();
  EXPECT_EQ(rounds_in(folder_.best()), 2);
  EXPECT_THAT(folder_.snapshot_steps(), ElementsAre(0));
}

// The policy of round 8 never finished a round, so it may be the cause.
TEST_F(RunTest, ANanKeepsTheLastPolicyThatGotThroughARound) {
  EXPECT_THAT([&] { go(9); }, fails_with<NumericError>("stopped at step 80: the loss is NaN"));
  EXPECT_EQ(rounds_in(folder_.policy()), 4);
}

TEST_F(RunTest, ADamagedCheckpointLeavesTheLogsAlone) {
  go();
  const std::string log = contents_of(folder_.metrics());
  temporary_.write("checkpoint.safetensors", "nonsense");
  EXPECT_THAT([&] { go(); }, fails_with("checkpoint.safetensors"));
  EXPECT_EQ(contents_of(folder_.metrics()), log);
}

TEST_F(RunTest, AFolderServesOneRunAndOneProcess) {
  {
    const os::FolderLock lock = folder_.claim();
    EXPECT_THAT([&] { return os::FolderLock(folder_.path()); }, fails_with("another process"));
  }
  go();
  EXPECT_THAT([&] { folder_.claim(); }, fails_with("already holds a run"));
}

}  // namespace
}  // namespace hone::test
