// A rod of 1 kg and 1 m on a motor that is too weak to lift it, stepped by semi-implicit Euler.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"
#include "envs/common/settable_env.hpp"

namespace hone {
namespace {

class Pendulum final : public SettableEnv {
 public:
  struct Options {
    Velocity velocity = Velocity::shown;
    double gravity = 10;

    void declare(Settings& settings) {
      settings.add("g", gravity, "Gravity, in m/s²").between(-1000, 1000);
    }
  };

  explicit Pendulum(const Options& options) : options_(options) {}

  EnvSpec spec() const override {
    return {.observation = Space::box({-1, -1, -top_spin}, {1, 1, top_spin}),
            .action = Space::box({-top_torque}, {top_torque}),
            .max_episode_steps = 200,
            .frames_per_second = 30,
            .action_names = {"torque"},
            .controls = {{"Left", "anticlockwise", 0, top_torque},
                         {"Right", "clockwise", 0, -top_torque}},
            .idle_action = {0}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    Rng rng(seed);
    turn_to(rng.uniform(-pi, pi));
    spin_ = rng.uniform(-1, 1);
    torque_ = 0;
    observe(obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    torque_ = std::clamp<double>(action[0], -top_torque, top_torque);
    const double cost = angle_ * angle_ + 0.1 * spin_ * spin_ + 0.001 * torque_ * torque_;
    const double spin_rate = 1.5 * options_.gravity * sine_ + 3 * torque_;
    spin_ = std::clamp<double>(spin_ + spin_rate * dt, -top_spin, top_spin);
    turn_to(angle_ + spin_ * dt);
    observe(obs);
    return {-cost};
  }

  void set_state(std::span<const double> state) override {
    turn_to(std::remainder(state[0], 2 * pi));
    spin_ = state[1];
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    add_sky(scene, {-2.4, -1.75}, 4.8);
    add_hills(scene, -1.35);
    add_ground(scene, {{-3, -1.35}, {3, -1.35}});
    scene.add(Polygon{{{-0.05, 0}, {0.05, 0}, {0.2, -1.34}, {-0.2, -1.34}}, palette::steel});
    scene.add(Line{arc({}, 1, 0, 2 * pi), palette::mist.faded(0.18), 0.012});
    add_star(scene, {0, 1.28}, 0.085);
    const double heading = angle_ + pi / 2;
    scene.add(
        Line{arc({}, 1, heading - 3 * dt * spin_, heading), palette::orange.faded(0.22), 0.1});
    scene.add(Line{{{}, direction(heading)}, palette::cream, 0.085});
    scene.add(Disc{direction(heading), 0.13, palette::orange});
    add_joint(scene, {}, 0.1);
    add_torque(scene, {}, 0.3, torque_ / top_torque);
  }

 private:
  static constexpr double pi = std::numbers::pi;
  static constexpr float top_spin = 8;    // rad/s
  static constexpr float top_torque = 2;  // N m
  static constexpr double dt = 0.05;      // s

  // `angle` is less than a turn outside [-pi, pi].
  void turn_to(double angle) {
    angle_ = std::abs(angle) > pi ? angle - std::copysign(2 * pi, angle) : angle;
    sine_ = std::sin(angle_);
    cosine_ = std::cos(angle_);
  }

  void observe(std::span<float> obs) const {
    obs[0] = static_cast<float>(cosine_);
    obs[1] = static_cast<float>(sine_);
    obs[2] = options_.velocity == Velocity::shown ? static_cast<float>(spin_) : 0;
  }

  Options options_;
  double angle_ = 0;  // rad, anticlockwise from upright
  double sine_ = 0;
  double cosine_ = 1;
  double spin_ = 0;    // rad/s
  double torque_ = 0;  // N m
};

}  // namespace

EnvFactoryPtr pendulum(Velocity velocity) {
  return env_factory<Pendulum>(Pendulum::Options{velocity});
}

}  // namespace hone
