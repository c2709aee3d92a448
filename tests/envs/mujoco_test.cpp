// The MuJoCo tasks, mostly against what scripts/record-fixtures recorded from Gymnasium.

#include <hone/core/scene.hpp>

#include "core/base/rows.hpp"
#include "core/base/statistics.hpp"
#include "core/eval/playthrough.hpp"
#include "envs/api/registry.hpp"
#include "envs/common/settable_env.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

bool has_mujoco() {
  return std::ranges::count(builtin_envs(), "Hopper-v5", &EnvEntry::id) > 0;
}

std::unique_ptr<EnvFactory> configured(std::string_view id, std::string_view options) {
  std::unique_ptr<EnvFactory> factory = find_env(id).factory();
  configure(*factory, options);
  return factory;
}

TEST(MujocoIds, WorkOrSayThatTheBuildLacksMujoco) {
  if (has_mujoco()) {
    EXPECT_EQ(open_env("halfcheetah").factory->spec().action.size(), 6);
  } else {
    EXPECT_THAT([] { open_env("halfcheetah"); }, fails_with("HONE_MUJOCO=ON"));
  }
}

class Mujoco : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_mujoco()) {
      EXPECT_EQ(os::environment("HONE_NO_SKIPS"), "") << "this build lacks MuJoCo";
      GTEST_SKIP() << "this build lacks MuJoCo";
    }
  }
};

// The parameter is a task's id, and the number of a set of options.
class MujocoRecording : public Mujoco, public testing::WithParamInterface<std::string> {
 protected:
  template <class T>
  std::span<const T> recorded(const std::string& key) const {
    return file_.get<T>(concat(GetParam(), ".", key));
  }

  static std::string id() { return std::string(split(GetParam(), '.')[0]); }

  std::string options() const {
    const auto bytes = recorded<std::uint8_t>("options");
    return {bytes.begin(), bytes.end()};
  }

  // Each of these two gives the first difference from Gymnasium, or nothing.
  std::string difference_in_steps(const EnvFactory& factory) const {
    const auto rewards = recorded<double>("reward");
    std::vector<float> obs(factory.spec().observation.size());
    if (obs.size() * rewards.size() != recorded<float>("obs").size()) {
      return "the size of the observation";
    }
    const std::size_t state_size = 2 * recorded<double>("state").size() / rewards.size();
    const auto env = factory.make();
    for (std::size_t step = 0; step < rewards.size(); ++step) {
      if (step % 2 == 0) {
        dynamic_cast<SettableEnv&>(*env).set_state(
            row_of(recorded<double>("state"), step / 2, state_size));
      }
      const StepResult result = env->step(
          Action(row_of(recorded<float>("action"), step, factory.spec().action.size())), obs);
      const auto expected = row_of(recorded<float>("obs"), step, obs.size());
      for (std::size_t i = 0; i < obs.size(); ++i) {
        if (!is_within(obs[i], expected[i], 1e-5)) {
          return concat("step ", step, ", element ", i, ": ", obs[i], " for ", expected[i]);
        }
      }
      if (!is_within(result.reward, rewards[step], 1e-5)) {
        return concat("step ", step, ", reward: ", result.reward, " for ", rewards[step]);
      }
      if (result.terminated != (recorded<std::uint8_t>("terminated")[step] != 0)) {
        return concat("step ", step, ", the ending");
      }
    }
    return "";
  }

  // The two sides draw different random numbers, so each element of the first observation is
  // compared in its mean, and in its mean distance from that.
  std::string difference_in_resets(const EnvFactory& factory) const {
    constexpr int resets = 1000;
    const auto means = recorded<float>("reset_mean");
    const std::size_t size = factory.spec().observation.size();
    const auto env = factory.make();
    std::vector<float> obs(size);
    std::vector<std::vector<double>> measures(2 * size);
    for (int seed = 0; seed < resets; ++seed) {
      env->reset(seed, obs);
      for (std::size_t i = 0; i < size; ++i) {
        measures[i].push_back(obs[i]);
        measures[size + i].push_back(std::abs(obs[i] - means[i]));
      }
    }
    for (std::size_t i = 0; i < measures.size(); ++i) {
      const auto [mean, variance] = moments_of(measures[i]);
      const double error =
          std::hypot(std::sqrt(variance / resets), recorded<float>("reset_error")[i]);
      // There are thousands of measures, of which some are constants in single precision.
      if (!is_within(mean, means[i], 5 * error + 1e-6)) {
        return concat("measure ", i, ": ", mean, " for ", means[i]);
      }
    }
    return "";
  }

 private:
  static bool is_within(double value, double expected, double tolerance) {
    return std::abs(value - expected) <= tolerance;
  }

  TensorFile file_ = fixture("gymnasium_mujoco");
};

TEST_P(MujocoRecording, SpacesAndLimitsMatch) {
  const EnvSpec spec = configured(id(), options())->spec();
  EXPECT_EQ(spec.action.low(), listed(recorded<float>("low")));
  EXPECT_EQ(spec.action.high(), listed(recorded<float>("high")));
  EXPECT_EQ(spec.max_episode_steps, recorded<std::int32_t>("time_limit")[0]);
  EXPECT_EQ(spec.reward_threshold.value_or(INFINITY), recorded<double>("threshold")[0]);
  EXPECT_DOUBLE_EQ(1 / spec.frames_per_second, recorded<double>("dt")[0]);
}

TEST_P(MujocoRecording, TwoStepsFromEachRecordedStateMatch) {
  EXPECT_EQ(difference_in_steps(*configured(id(), options())), "");
}

TEST_P(MujocoRecording, ResetsHaveGymnasiumsStatistics) {
  EXPECT_EQ(difference_in_resets(*configured(id(), options())), "");
}

TEST_P(MujocoRecording, WouldNotMatchIfAnOptionWereIgnored) {
  const std::string all = options();
  for (const Assignment& ignored : assignments_in(all)) {
    std::string rest = all;
    rest.erase(rest.find(ignored.key), ignored.key.size() + 1 + ignored.text.size());
    const auto factory = configured(id(), rest);
    EXPECT_NE(ignored.key == "env.reset_noise_scale" ? difference_in_resets(*factory)
                                                     : difference_in_steps(*factory),
              "")
        << ignored.key;
  }
}

INSTANTIATE_TEST_SUITE_P(, MujocoRecording,
                         testing::Values("InvertedPendulum-v5.0", "InvertedPendulum-v5.1",
                                         "InvertedDoublePendulum-v5.0",
                                         "InvertedDoublePendulum-v5.1", "Reacher-v5.0",
                                         "Reacher-v5.1", "Swimmer-v5.0", "Swimmer-v5.1",
                                         "Hopper-v5.0", "Hopper-v5.1", "HalfCheetah-v5.0",
                                         "HalfCheetah-v5.1", "Walker2d-v5.0", "Walker2d-v5.1",
                                         "Walker2d-v5.2", "Ant-v5.0", "Ant-v5.1", "Ant-v5.2",
                                         "Humanoid-v5.0", "Humanoid-v5.1", "Humanoid-v5.2"),
                         [](const auto& test) { return identifier(test.param); });

TEST_F(Mujoco, ARangeTakesBracketsParenthesesAndInfinity) {
  for (const std::string text : {"[1.3,inf]", "(1.3,Infinity)", "1.3,2", "[-inf,1]"}) {
    const auto factory = configured("Hopper", "env.healthy_z_range=" + text);
    Playthrough game(*factory);
    game.start(1);
    EXPECT_TRUE(game.step(factory->spec().idle_action).terminated) << text;
  }
  for (const std::string text : {"", "1", "[2,1]", "[1,2,3]", "[1,2)", "[nan,1]", "[inf,inf]"}) {
    EXPECT_THAT([&] { configured("Hopper", "env.healthy_z_range=" + text)->spec(); },
                fails_with("env.healthy_z_range takes a lower and an upper bound"))
        << text;
  }
}

// A block on a rail, which weighs 2 kg and is pushed with up to 4 N.
class MujocoOwnModel : public Mujoco {
 protected:
  std::unique_ptr<EnvFactory> with_model(std::string_view id, const std::string& from = "",
                                         const std::string& to = "") const {
    std::string xml = R"(<mujoco><option timestep="0.01" gravity="0 0 0" integrator="RK4"/>
      <asset><mesh name="wedge" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .2"/></asset>
      <worldbody><body name="block" pos="0 0 0.5">
        <joint name="x" type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/>
        <joint type="hinge" axis="0 1 0"/><geom type="box" size=".1 .1 .1" mass="2"/>
      </body></worldbody>
      <actuator><motor joint="x" gear="4" ctrlrange="-1 1"/></actuator></mujoco>)";
    xml.replace(xml.find(from), from.size(), to);
    return configured(id, "env.xml_file=" + folder_.write("own.xml", xml).string());
  }

  TemporaryFolder folder_;
};

TEST_F(MujocoOwnModel, MovesAsItsFileSays) {
  const auto factory = with_model("HalfCheetah");
  EXPECT_THAT(factory->spec().action_names, ElementsAre("x"));
  Playthrough game(*factory);
  game.start(1);
  const double speed = game.obs()[2];
  const StepResult result = game.step(std::array{1.0F});
  // 2 m/s² for 0.05 s, at a cost of 0.1.
  EXPECT_NEAR(game.obs()[2], speed + 0.1, 1e-6);
  EXPECT_NEAR(result.reward, speed + 0.05 - 0.1, 1e-6);
}

TEST_F(MujocoOwnModel, IsRefusedWhereItLacksWhatTheTaskReads) {
  EXPECT_THAT([&] { with_model("Reacher")->spec(); }, fails_with("a body called 'fingertip'"));
  EXPECT_THAT([&] { with_model("Humanoid")->spec(); }, fails_with("six degrees of freedom"));
  EXPECT_THAT([&] { with_model("InvertedDoublePendulum")->spec(); }, fails_with("a site"));
  EXPECT_THAT([&] { with_model("Ant", R"(ctrlrange="-1 1")")->spec(); },
              fails_with("a ctrlrange for 'x'"));
  EXPECT_THAT([&] { with_model("Ant", R"(<joint type="hinge" axis="0 1 0"/>)")->spec(); },
              fails_with("three degrees of freedom"));
  EXPECT_THAT([&] { with_model("Ant", "</worldbody>")->spec(); }, fails_with("cannot load"));
  EXPECT_THAT([&] { with_model("Ant", R"(joint="x")", R"(joint="y")")->spec(); },
              fails_with("cannot load"));
}

// The last shape is the highlight on the block.
Rect bounds_of_last_shape(const Env& env, Scene& scene) {
  env.draw(scene);
  const std::vector<Point>& points = std::get<Polygon>(scene.shapes.back()).points;
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [bottom, top] = std::ranges::minmax(points, {}, &Point::y);
  return {left.x, bottom.y, right.x - left.x, top.y - bottom.y};
}

TEST_F(MujocoOwnModel, StaysInTheMiddleOfThePictureWhateverItsShape) {
  for (const std::string shape :
       {R"(type="box")", R"(type="sphere")", R"(type="capsule")", R"(type="cylinder")",
        R"(type="ellipsoid")", R"(type="mesh" mesh="wedge")"}) {
    const auto factory = with_model("HalfCheetah", R"(type="box")", shape);
    Playthrough game(*factory);
    game.start(1);
    for (int step = 0; step < 60; ++step) {
      game.step(std::array{1.0F});
    }
    Scene scene;
    const Rect bounds = bounds_of_last_shape(game.env(), scene);
    const double middle = scene.view.x + scene.view.width / 2;
    EXPECT_NEAR(middle, 9, 1) << shape;  // after 3 s at 2 m/s²
    EXPECT_NEAR(bounds.x + bounds.width / 2, middle, 0.15) << shape;
    EXPECT_THAT((std::array{bounds.width, bounds.height}),
                Each(AllOf(testing::Gt(0.02), testing::Lt(0.3))))
        << shape;
  }
}

}  // namespace
}  // namespace hone::test
