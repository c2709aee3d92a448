#include "core/eval/task_metrics.hpp"

#include <hone/core/agent.hpp>

#include "tests/support/envs.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

// Six steps that pay 10 each. Learners get 1 a step, and lose a life at every second one.
Script three_lives() {
  Script script = counting(6);
  script.step = [](Moment& now, Action) {
    now.obs[0] = static_cast<float>(now.step);
    return StepResult{10};
  };
  script.signal = [](const Moment& now, double) { return LearningSignal{1, now.step % 2 == 0}; };
  script.info = [](const Moment& now, StepInfo& info) { info.set("steps", now.step); };
  return script;
}

TEST(StepInfos, KeepTheLastFiniteValueOfEachName) {
  StepInfo info;
  info.set("a", 1);
  info.set("b", 2);
  info.set("c", INFINITY);
  info.set("b", 3);
  info.set("a", NAN);
  ASSERT_EQ(info.entries().size(), 1);
  EXPECT_EQ(info.find("b"), 3);
  info.clear();
  EXPECT_FALSE(info.find("b"));
}

TEST(TaskMetric, AnEpisodeHasTheValuesOfItsLastStepAndNotOfTheReset) {
  const auto envs = Scripted(three_lives()).make_batch({.size = 2});
  Progress progress{.infos = {{"is_success", "steps"}, {}}};
  for (int step = 0; step < 7; ++step) {
    progress.count(envs->step(std::vector<float>(2)));
  }
  EXPECT_THAT(progress.infos.values, ElementsAre(testing::IsNan(), 6, testing::IsNan(), 6));
}

TEST(TaskMetric, AMeanLeavesOutTheEpisodesThatLackIt) {
  Evaluation evaluation{std::vector<EvalEpisode>(3)};
  evaluation.episodes[0].info.set("cost", 1);
  evaluation.episodes[2].info.set("cost", 4);
  TaskMetrics metrics{{"cost"}, "cost"};
  EXPECT_EQ(metrics.merit_of(evaluation), 2.5);
  metrics.direction = TaskMetrics::Direction::minimize;
  EXPECT_EQ(metrics.merit_of(evaluation), -2.5);
  metrics.score_metric = "success_rate";
  EXPECT_FALSE(metrics.merit_of(evaluation));
}

TEST(TaskMetric, KeywordsAreReadAsJsonOrAsAShellLeavesThem) {
  const auto read = [](const char* text) {
    return TaskMetrics::from({{"run.info_keywords", text}}).keywords;
  };
  for (const char* text : {R"(["a", "b c"])", "[a,b c]", "a, b c", "['a', 'b c']"}) {
    EXPECT_THAT(read(text), ElementsAre("a", "b c")) << text;
  }
  EXPECT_THAT(read(R"(["a,\"b"])"), ElementsAre("a,\"b"));
  EXPECT_THAT(read("[]"), ElementsAre());
  for (const char* text : {R"(["a", 1])", R"(["a")", "[[a]]", "[a"}) {
    EXPECT_THAT([&] { read(text); }, fails_with("takes a list of names")) << text;
  }
}

TEST(TaskMetric, AKeywordMustBeTextThatTheLogsCanHold) {
  EXPECT_THAT([] { TaskMetrics{{"a\xff"}}.check_keywords(); }, fails_with("not UTF-8"));
  EXPECT_THAT([] { TaskMetrics{{"a\nb"}}.check_keywords(); }, fails_with("control characters"));
}

TEST(LearningSignals, ReachTheLearnerWhileTheEpisodeGoesOn) {
  const auto envs = Scripted(three_lives()).make_batch({});
  for (int step = 1; step <= 6; ++step) {
    const VecStep& result = envs->step(std::vector<float>(1));
    EXPECT_EQ(result.rewards[0], 1);
    EXPECT_EQ(result.terminated[0], step % 2 == 0);
    EXPECT_EQ(result.truncated[0], 0);
    EXPECT_EQ(result.obs[0], step % 6);
    EXPECT_TRUE(!result.ended(0) || result.final_obs[0] == static_cast<float>(step));
    ASSERT_EQ(result.episodes.size(), step / 6);
  }
  EXPECT_EQ(envs->current().episodes[0].total_reward, 60);
  EXPECT_EQ(envs->current().episodes[0].length, 6);
}

TEST(LearningSignals, AnEpisodeIsRestoredPastItsLostLives) {
  const Scripted env(three_lives());
  for (const int steps : {2, 5, 10}) {
    const auto original = env.make_batch({});
    for (int step = 0; step < steps; ++step) {
      original->step(std::vector<float>(1));
    }
    TensorFile file;
    original->archive(Archive::saving(file));
    const auto restored = env.make_batch({});
    testing::internal::CaptureStderr();
    restored->archive(Archive::loading(file));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(restored->current().obs[0], steps % 6);
  }
}

TEST(LearningSignals, EvaluationKeepsTheTrueEpisodeAndChecksValuesAgainstTheSignal) {
  const Scripted env(three_lives());
  const Evaluation result = evaluate(FixedPolicy(env.spec()), env, {.episodes = 1});
  EXPECT_EQ(result.mean(), 60);
  EXPECT_EQ(result.mean_info("steps"), 6);
  EXPECT_EQ(result.episodes[0].discounted_return, 1.5);
}

TEST(LearningSignals, ANanInEitherRewardIsReported) {
  for (const bool in_signal : {false, true}) {
    const Scripted env(
        {.step = [=](Moment&, Action) { return StepResult{in_signal ? 0 : NAN}; },
         .signal = [=](const Moment&, double) { return LearningSignal{in_signal ? NAN : 0}; }});
    EXPECT_THAT([&] { env.make_batch({})->step(std::vector<float>(1)); },
                fails_with<NumericError>("a reward that is NaN"));
  }
}

}  // namespace
}  // namespace hone::test
