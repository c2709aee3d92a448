// The pole on a cart of Barto, Sutton and Anderson (1983), stepped by Euler's method.

#include <cmath>
#include <numbers>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"
#include "envs/common/settable_env.hpp"

namespace hone {
namespace {

class CartPole final : public SettableEnv {
 public:
  struct Options {
    Velocity velocity = Velocity::shown;
    bool sutton_barto_reward = false;

    void declare(Settings& settings) {
      settings.add("sutton_barto_reward", sutton_barto_reward,
                   "Pay -1 for a fall and nothing else, in place of 1 a step");
    }
  };

  explicit CartPole(const Options& options) : options_(options) {}

  EnvSpec spec() const override {
    constexpr auto far = static_cast<float>(2 * track_limit);
    constexpr auto steep = static_cast<float>(2 * angle_limit);
    return {.observation =
                Space::box({-far, -INFINITY, -steep, -INFINITY}, {far, INFINITY, steep, INFINITY}),
            .action = Space::discrete(2),
            .max_episode_steps = 500,
            .reward_threshold = 475,
            .frames_per_second = 1 / dt,
            .action_names = {"push left", "push right"},
            .controls = {{"Left", "push left", 0, 0}, {"Right", "push right", 0, 1}}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    Rng rng(seed);
    for (double* variable : {&position_, &velocity_, &angle_, &spin_}) {
      *variable = rng.uniform(-0.05, 0.05);
    }
    force_ = 0;
    observe(obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    force_ = action.index() == 1 ? push : -push;
    const double sine = std::sin(angle_);
    const double cosine = std::cos(angle_);
    const double drive = (force_ + pole_mass * half_length * spin_ * spin_ * sine) / total_mass;
    const double inertia = half_length * (4.0 / 3 - pole_mass / total_mass * cosine * cosine);
    const double spin_rate = (gravity * sine - cosine * drive) / inertia;
    const double acceleration = drive - pole_mass * half_length / total_mass * spin_rate * cosine;
    position_ += dt * velocity_;
    velocity_ += dt * acceleration;
    angle_ += dt * spin_;
    spin_ += dt * spin_rate;
    observe(obs);

    const bool fallen = std::abs(position_) > track_limit || std::abs(angle_) > angle_limit;
    const double penalty = fallen ? -1 : 0;
    return {options_.sutton_barto_reward ? penalty : 1, fallen};
  }

  void set_state(std::span<const double> state) override {
    position_ = state[0];
    velocity_ = state[1];
    angle_ = state[2];
    spin_ = state[3];
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    add_sky(scene, {-2.85, -1}, 5.7);
    add_hills(scene, 0);
    add_ground(scene, {{-3, 0}, {3, 0}});
    for (int mark = -4; mark <= 4; ++mark) {
      scene.add(Line{
          {{0.5 * mark, -0.1}, {0.5 * mark, mark == 0 ? -0.26 : -0.17}}, palette::steel, 0.015});
    }
    const Point pivot{position_, 0.4};
    for (const double side : {-1.0, 1.0}) {
      scene.add(
          Line{{{side * track_limit, -0.08}, {side * track_limit, -0.3}}, palette::coral, 0.03});
      add_dashes(scene, pivot, Pose{pivot, side * angle_limit}({0, 1.6}),
                 palette::mist.faded(0.35));
    }
    const Pose pole{pivot, -angle_};
    scene.add(Line{{pivot, pole({0, 1.4})}, palette::cream, 0.08});
    scene.add(Polygon{rounded_corners({position_ - 0.4, 0.11, 0.8, 0.31}, 0.07), palette::orange});
    add_joint(scene, pivot, 0.07);
    for (const double side : {-1.0, 1.0}) {
      const Pose wheel{{position_ + 0.24 * side, 0.11}, -position_ / 0.1};
      scene.add(Disc{wheel.origin, 0.1, palette::night});
      scene.add(Disc{wheel.origin, 0.065, palette::steel});
      scene.add(Line{wheel({{-0.045, 0}, {0.045, 0}}), palette::cream, 0.02});
    }
    if (force_ != 0) {
      const double side = force_ / push;
      add_arrow(scene, {{position_ - 0.8 * side, 0.27}, {position_ - 0.52 * side, 0.27}},
                palette::teal, 0.035);
    }
  }

 private:
  static constexpr double gravity = 9.8;                              // m/s²
  static constexpr double pole_mass = 0.1;                            // kg
  static constexpr double total_mass = 1 + pole_mass;                 // kg
  static constexpr double half_length = 0.5;                          // m
  static constexpr double push = 10;                                  // N
  static constexpr double dt = 0.02;                                  // s
  static constexpr double track_limit = 2.4;                          // m
  static constexpr double angle_limit = 12 * std::numbers::pi / 180;  // rad

  void observe(std::span<float> obs) const {
    const bool shown = options_.velocity == Velocity::shown;
    obs[0] = static_cast<float>(position_);
    obs[1] = shown ? static_cast<float>(velocity_) : 0;
    obs[2] = static_cast<float>(angle_);
    obs[3] = shown ? static_cast<float>(spin_) : 0;
  }

  Options options_;
  double position_ = 0;  // m
  double velocity_ = 0;  // m/s
  double angle_ = 0;     // rad, clockwise from upright
  double spin_ = 0;      // rad/s
  double force_ = 0;     // N
};

}  // namespace

EnvFactoryPtr cart_pole(Velocity velocity) {
  return env_factory<CartPole>(CartPole::Options{velocity});
}

}  // namespace hone
