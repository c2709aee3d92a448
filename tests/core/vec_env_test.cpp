#include <hone/core/archive.hpp>
#include <hone/core/check.hpp>
#include <hone/core/evaluate.hpp>
#include <set>

#include "tests/support/envs.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

const std::vector<float> first_options(4, 0);

Script wandering() {
  return {.step =
              [](Moment& now, Action action) {
                now.obs[0] += static_cast<float>(now.rng.normal() + action.index());
                return StepResult{now.obs[0], now.rng.uniform() < 0.05};
              },
          .reset = [](Moment& now) { now.obs[0] = static_cast<float>(now.rng.uniform()); }};
}

TEST(VecEnv, AResetKeepsTheFinalObservationAndTakesNoStep) {
  const auto envs = Scripted(counting(3)).make_batch({});
  std::vector<float> shown;
  for (int step = 0; step < 6; ++step) {
    const VecStep& result = envs->step(first_options);
    shown.push_back(result.obs[0]);
    EXPECT_EQ(result.truncated[0], step % 3 == 2);
    EXPECT_TRUE(!result.ended(0) || result.final_obs[0] == 3);
  }
  EXPECT_THAT(shown, ElementsAre(1, 2, 0, 1, 2, 0));
}

TEST(VecEnv, EveryEpisodeOfAnEndlessTaskHasTheLengthOfTheLimit) {
  const auto envs = Scripted(counting(7)).make_batch({});
  std::vector<std::int64_t> lengths;
  for (int step = 0; step < 35; ++step) {
    for (const Episode& episode : envs->step(first_options).episodes) {
      lengths.push_back(episode.length);
    }
  }
  EXPECT_THAT(lengths, ElementsAre(7, 7, 7, 7, 7));
}

TEST(VecEnv, AnEndingOnTheLastAllowedStepIsNotATruncation) {
  const auto envs = Scripted(counting(1, 1)).make_batch({});
  const VecStep& result = envs->step(first_options);
  EXPECT_EQ(result.terminated[0], 1);
  EXPECT_EQ(result.truncated[0], 0);
}

TEST(VecEnv, NeighbouringSeedsShareNoStream) {
  std::set<float> starts;
  for (const std::uint64_t seed : {0, 1}) {
    const auto envs = Scripted(wandering()).make_batch({.size = 4, .seed = seed});
    starts.insert(envs->current().obs.begin(), envs->current().obs.end());
  }
  EXPECT_EQ(starts.size(), 8);
}

TEST(VecEnv, ANanIsReportedWithItsPlace) {
  const Scripted env(
      {.step = [](Moment& now, Action) { return StepResult{now.step == 2 ? NAN : 0}; }});
  const auto envs = env.make_batch({});
  envs->step(first_options);
  EXPECT_THAT(
      [&] { envs->step(first_options); },
      fails_with<NumericError>("environment 0 gave a reward that is NaN or infinite, at step 2"));
}

TEST(VecEnv, RunningEpisodesAreRestoredByReplay) {
  const Scripted env(wandering());
  const std::vector<float> actions{0, 1, 1, 0};
  const auto original = env.make_batch({.size = 4});
  for (int step = 0; step < 50; ++step) {
    original->step(actions);
  }
  TensorFile file;
  original->archive(Archive::saving(file));
  const auto restored = env.make_batch({.size = 4});
  restored->archive(Archive::loading(file));
  for (int step = 0; step < 50; ++step) {
    ASSERT_EQ(restored->step(actions).obs, original->step(actions).obs);
  }
}

TEST(VecEnv, AnEpisodeThatReplaysDifferentlyStartsAnewWithAWarning) {
  float drift = 0;
  const Scripted env({.step = [&](Moment& now, Action) {
    now.obs[0] = ++drift;
    return StepResult();
  }});
  const auto envs = env.make_batch({});
  envs->step(first_options);
  TensorFile file;
  envs->archive(Archive::saving(file));
  testing::internal::CaptureStderr();
  envs->archive(Archive::loading(file));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("not exact"));
  EXPECT_EQ(envs->current().obs[0], 0);
}

TEST(Evaluate, ShortEpisodesCountNoMoreThanLongOnes) {
  // The first two episodes of the evaluation last 1 and 10 steps.
  const float short_mark = static_cast<float>(Rng(derive_seed(0, {Purpose::test})).uniform());
  Script script = wandering();
  script.step = [=](Moment& now, Action) {
    return StepResult{1, now.obs[0] == short_mark || now.step == 10};
  };
  const Scripted env(script);
  const Evaluation result = evaluate(FixedPolicy(env.spec()), env, {.episodes = 2, .threads = 2});
  EXPECT_EQ(result.mean(), 5.5);
  EXPECT_EQ(result.deviation(), 4.5);
}

TEST(Evaluate, ThePredictedValueStandsBesideTheDiscountedReturn) {
  const Scripted env(counting(3));
  const EvalEpisode episode =
      evaluate(FixedPolicy(env.spec(), 4), env, {.episodes = 1}).episodes[0];
  EXPECT_EQ(episode.predicted_value, 4);
  EXPECT_EQ(episode.discounted_return, 1.75);
}

TEST(Evaluate, APolicyForOtherSpacesIsRefused) {
  const FixedPolicy policy({Space::discrete(3), Space::discrete(2)});
  EXPECT_THAT([&] { evaluate(policy, Scripted(counting(3)), {}); },
              fails_with("maps Discrete(3) to Discrete(2), but the environment has Box(1)"));
}

std::string broken_rules(const Script& script) {
  std::string text;
  for (const auto& [id, rule, problem] : check_env(Scripted(script), 0, 200)) {
    text += problem.empty() ? "" : concat(rule, ": ", problem, "\n");
  }
  return text;
}

TEST(Check, FindsEachKindOfFault) {
  EXPECT_EQ(broken_rules(wandering()), "");
  Script script = wandering();
  script.spec.observation = Space::box({0}, {1});
  EXPECT_THAT(broken_rules(script), HasSubstr("outside [0, 1]"));
  script = wandering();
  script.reset = [](Moment&) {};
  EXPECT_THAT(broken_rules(script), HasSubstr("not finite or not written"));
  script.reset = [](Moment& now) { std::fill_n(now.obs.data(), 2, 0.0F); };
  EXPECT_THAT(broken_rules(script), HasSubstr("wrote more than 1"));
  script.reset = [resets = 0.0F](Moment& now) mutable { now.obs[0] = ++resets; };
  EXPECT_THAT(broken_rules(script), HasSubstr("new and a used instance: episode 1"));
  script = wandering();
  script.step = [](Moment&, Action) { return StepResult{INFINITY}; };
  EXPECT_THAT(broken_rules(script), HasSubstr("the reward is inf"));
  script = wandering();
  script.spec.masked = true;
  script.mask = [](const Moment&, std::span<std::uint8_t> mask) { std::ranges::fill(mask, 0); };
  EXPECT_THAT(broken_rules(script), HasSubstr("no action is legal"));
}

TEST(VecEnv, ATruncationWithNoLegalActionLeftIsAnEnding) {
  Script script = counting(2);
  script.spec.action = Space::multi_discrete({2, 2});
  script.spec.masked = true;
  script.mask = [](const Moment& now, std::span<std::uint8_t> mask) {
    std::ranges::copy(std::array<std::uint8_t, 4>{1, 1, now.step < 2, 0}, mask.begin());
  };
  const auto envs = Scripted(script).make_batch({});
  envs->step(first_options);
  const VecStep& result = envs->step(first_options);
  EXPECT_EQ(result.terminated[0], 1);
  EXPECT_EQ(result.truncated[0], 0);
}

TEST(Check, FindsInstancesThatShareState) {
  Script script = counting(5);
  int clock = 0;
  script.reset = [&](Moment& now) { now.obs[0] = static_cast<float>(clock = 0); };
  script.step = [&](Moment& now, Action) {
    now.obs[0] = static_cast<float>(++clock);
    return StepResult();
  };
  const CheckResult last = check_env(Scripted(script)).back();
  EXPECT_EQ(last.id, "instances");
  EXPECT_THAT(last.problem, testing::HasSubstr("single_instance"));
  EXPECT_EQ(check_env(Scripted(counting(5))).back().problem, "");
}

}  // namespace
}  // namespace hone::test
