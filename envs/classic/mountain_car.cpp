// The car of Moore (1990), too weak to climb the hill without a run-up. Time is counted in steps.

#include <algorithm>
#include <cmath>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"
#include "envs/common/settable_env.hpp"

namespace hone {
namespace {

class MountainCar final : public SettableEnv {
 public:
  struct Options {
    Actions actions = Actions::discrete;
    Velocity velocity = Velocity::shown;
    double goal_velocity = 0;

    void declare(Settings& settings) {
      settings.add("goal_velocity", goal_velocity, "The least speed at which the flag counts");
    }
  };

  explicit MountainCar(const Options& options)
      : options_(options),
        continuous_(options.actions == Actions::continuous),
        goal_(continuous_ ? 0.45 : 0.5) {}

  EnvSpec spec() const override {
    const Space observation = Space::box({left_wall, -top_speed}, {right_end, top_speed});
    if (continuous_) {
      return {.observation = observation,
              .action = Space::box({-1}, {1}),
              .max_episode_steps = 999,
              .reward_threshold = 90,
              .action_names = {"throttle"},
              .controls = {{"Left", "reverse", 0, -1}, {"Right", "forward", 0, 1}},
              .idle_action = {0}};
    }
    return {.observation = observation,
            .action = Space::discrete(3),
            .max_episode_steps = 200,
            .reward_threshold = -110,
            .action_names = {"reverse", "coast", "forward"},
            .controls = {{"Left", "reverse", 0, 0}, {"Right", "forward", 0, 2}},
            .idle_action = {1}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    position_ = Rng(seed).uniform(-0.6, -0.4);
    velocity_ = 0;
    throttle_ = 0;
    observe(obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    throttle_ = continuous_ ? std::clamp<double>(action[0], -1, 1) : action.index() - 1;
    const double power = continuous_ ? 0.0015 : 0.001;
    velocity_ += power * throttle_ - gravity * std::cos(3 * position_);
    velocity_ = std::clamp(velocity_, -top_speed, top_speed);
    position_ = std::clamp(position_ + velocity_, left_wall, right_end);
    if (position_ == left_wall) {
      velocity_ = std::max(velocity_, 0.0);
    }
    observe(obs);

    const bool arrived = position_ >= goal_ && velocity_ >= options_.goal_velocity;
    const double prize = arrived ? 100 : 0;
    return {continuous_ ? prize - 0.1 * action[0] * action[0] : -1, arrived};
  }

  void set_state(std::span<const double> state) override {
    position_ = state[0];
    velocity_ = state[1];
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    add_sky(scene, {-1.35, -0.1}, 2.1);
    add_hills(scene, 0.3);
    std::vector<Point> road;
    for (int i = 0; i <= 110; ++i) {
      road.push_back(road_at(-1.4 + 0.02 * i).origin);
    }
    add_ground(scene, road);
    scene.add(Line{road_at(left_wall - 0.1)({{0, 0}, {0, 0.08}}), palette::coral, 0.014});
    add_flag(scene, road_at(goal_).origin, 0.17);

    const Pose car = road_at(position_);
    scene.add(
        Polygon{car({{-0.055, 0.06}, {-0.036, 0.1}, {0.02, 0.1}, {0.048, 0.06}}), palette::cream});
    scene.add(Polygon{car({{-0.04, 0.06}, {-0.028, 0.091}, {0.015, 0.091}, {0.035, 0.06}}),
                      palette::horizon});
    scene.add(Polygon{car(rounded_corners({-0.085, 0.022, 0.17, 0.046}, 0.016)), palette::orange});
    for (const double axle : {-0.048, 0.048}) {
      scene.add(Disc{car({axle, 0.025}), 0.023, palette::night});
      scene.add(Disc{car({axle, 0.025}), 0.011, palette::cream});
    }
    if (std::abs(throttle_) > 0.05) {
      add_arrow(scene, car({{-0.05 * throttle_, 0.145}, {0.05 * throttle_, 0.145}}), palette::teal,
                0.011);
    }
  }

 private:
  static constexpr double left_wall = -1.2;
  static constexpr double right_end = 0.6;
  static constexpr double top_speed = 0.07;  // per step
  static constexpr double gravity = 0.0025;  // per step²

  static Pose road_at(double x) {
    return {{x, 0.45 * std::sin(3 * x) + 0.55}, std::atan(1.35 * std::cos(3 * x))};
  }

  void observe(std::span<float> obs) const {
    obs[0] = static_cast<float>(position_);
    obs[1] = options_.velocity == Velocity::shown ? static_cast<float>(velocity_) : 0;
  }

  Options options_;
  bool continuous_;
  double goal_;
  double position_ = 0;
  double velocity_ = 0;
  double throttle_ = 0;  // from -1 to 1
};

}  // namespace

EnvFactoryPtr mountain_car(Actions actions, Velocity velocity) {
  return env_factory<MountainCar>(MountainCar::Options{actions, velocity});
}

}  // namespace hone
