// Against what scripts/record-fixtures recorded from Gymnasium.

#include "core/base/rows.hpp"
#include "core/base/statistics.hpp"
#include "core/eval/playthrough.hpp"
#include "envs/api/registry.hpp"
#include "envs/common/settable_env.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

struct Recording {
  std::string name;
  std::string id;
  std::string options;
  std::vector<int> hidden;
};

std::ostream& operator<<(std::ostream& stream, const Recording& recording) {
  return stream << recording.id << " " << recording.options;
}

class ClassicControl : public testing::TestWithParam<Recording> {};

TEST_P(ClassicControl, OneStepFromEachRecordedStateMatches) {
  const auto& [name, id, options, hidden] = GetParam();
  const TensorFile file = fixture("gymnasium_classic");
  const auto factory = find_env(id).factory();
  configure(*factory, options);
  const EnvSpec& spec = factory->spec();
  EXPECT_EQ(spec.observation.low(), listed(file.get<float>(name + ".low")));
  EXPECT_EQ(spec.observation.high(), listed(file.get<float>(name + ".high")));
  EXPECT_EQ(spec.max_episode_steps, file.get<std::int32_t>(name + ".time_limit")[0]);

  const auto env = factory->make();
  const auto rewards = file.get<double>(name + ".reward");
  const auto terminated = file.get<std::uint8_t>(name + ".terminated");
  EXPECT_TRUE(id.starts_with("Pendulum") || std::ranges::count(terminated, 1) > 0);
  std::vector<float> obs(spec.observation.size());
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    dynamic_cast<SettableEnv&>(*env).set_state(
        row_of(file.get<double>(name + ".state"), i, file.shape(name + ".state")[1]));
    const StepResult result =
        env->step(Action(row_of(file.get<float>(name + ".action"), i, 1)), obs);
    std::vector<float> expected = listed(row_of(file.get<float>(name + ".obs"), i, obs.size()));
    for (const int element : hidden) {
      expected[element] = 0;
    }
    ASSERT_THAT(obs, Pointwise(FloatNear(1e-5), expected)) << "step " << i;
    ASSERT_NEAR(result.reward, rewards[i], 1e-5) << "step " << i;
    ASSERT_EQ(result.terminated, terminated[i] != 0) << "step " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(
    , ClassicControl,
    testing::ValuesIn(std::vector<Recording>{
        {"cart_pole", "CartPole-v1"},
        {"cart_pole", "CartPoleNoVel-v1", "", {1, 3}},
        {"cart_pole_sutton_barto", "CartPole-v1", "env.sutton_barto_reward=true"},
        {"pendulum", "Pendulum-v1"},
        {"pendulum", "PendulumNoVel-v1", "", {2}},
        {"pendulum_moon", "Pendulum-v1", "env.g=1.62"},
        {"acrobot", "Acrobot-v1"},
        {"mountain_car", "MountainCar-v0"},
        {"mountain_car_fast_goal", "MountainCar-v0", "env.goal_velocity=0.03"},
        {"mountain_car_continuous", "MountainCarContinuous-v0"},
        {"mountain_car_continuous", "MountainCarContinuousNoVel-v0", "", {1}}}));

class LanderOptions : public testing::TestWithParam<Recording> {};

// The two sides draw different random numbers, so they are compared over many flights.
TEST_P(LanderOptions, RandomFlightHasGymnasiumsStatistics) {
  const auto factory = find_env(GetParam().id).factory();
  configure(*factory, GetParam().options);
  constexpr int flights = 2000;
  Playthrough game(*factory);
  Rng rng(1);
  std::array<std::vector<double>, 7> measures;
  for (int flight = 0; flight < flights; ++flight) {
    game.start(flight);
    for (int step = 0; step < 40; ++step) {
      game.step_at_random(rng);
    }
    for (int i = 0; i < 6; ++i) {
      measures.at(i).push_back(std::abs(game.obs()[i]));
    }
    measures[6].push_back(game.episode().total_reward);
  }
  const TensorFile file = fixture("gymnasium_lander");
  for (std::size_t i = 0; i < measures.size(); ++i) {
    const auto [mean, variance] = moments_of(measures.at(i));
    const double error =
        std::hypot(std::sqrt(variance / flights), file.get<double>(GetParam().name + ".error")[i]);
    EXPECT_NEAR(mean, file.get<double>(GetParam().name + ".mean")[i], 4 * error) << "measure " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(
    , LanderOptions,
    testing::Values(
        Recording{"plain", "LunarLander-v3"},
        Recording{"low_gravity", "LunarLander-v3", "env.gravity=-4"},
        Recording{"windy", "LunarLander-v3",
                  "env.gravity=-4 env.enable_wind=true env.wind_power=12 env.turbulence_power=2"}));

}  // namespace
}  // namespace hone::test
