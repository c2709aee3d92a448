// Two links with a motor at the elbow only (Sutton and Barto 1998, section 11.3), stepped by the
// classical Runge-Kutta method.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"
#include "envs/common/settable_env.hpp"

namespace hone {
namespace {

class Acrobot final : public SettableEnv {
 public:
  EnvSpec spec() const override {
    constexpr auto shoulder = static_cast<float>(top_shoulder_spin);
    constexpr auto elbow = static_cast<float>(top_elbow_spin);
    return {.observation =
                Space::box({-1, -1, -1, -1, -shoulder, -elbow}, {1, 1, 1, 1, shoulder, elbow}),
            .action = Space::discrete(3),
            .max_episode_steps = 500,
            .reward_threshold = -100,
            .frames_per_second = 15,
            .action_names = {"clockwise", "no torque", "anticlockwise"},
            .controls = {{"Left", "clockwise", 0, 0}, {"Right", "anticlockwise", 0, 2}},
            .idle_action = {1}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    Rng rng(seed);
    std::ranges::generate(state_, [&] { return rng.uniform(-0.1, 0.1); });
    torque_ = 0;
    observe(obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    torque_ = action.index() - 1;
    const State k1 = rates(state_);
    const State k2 = rates(moved(state_, k1, dt / 2));
    const State k3 = rates(moved(state_, k2, dt / 2));
    const State k4 = rates(moved(state_, k3, dt));
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] =
        moved(moved(moved(moved(state_, k1, dt / 6), k2, dt / 3), k3, dt / 3), k4, dt / 6);
    state_ = {std::remainder(shoulder, 2 * pi), std::remainder(elbow, 2 * pi),
              std::clamp(shoulder_spin, -top_shoulder_spin, top_shoulder_spin),
              std::clamp(elbow_spin, -top_elbow_spin, top_elbow_spin)};
    observe(obs);
    const double tip_height = -length * (std::cos(shoulder) + std::cos(shoulder + elbow));
    const bool high_enough = tip_height > goal_height;
    return {high_enough ? 0.0 : -1.0, high_enough};
  }

  void set_state(std::span<const double> state) override {
    std::ranges::copy(state, state_.begin());
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    add_sky(scene, {-3.9, -2.85}, 7.8);
    add_hills(scene, -2.35);
    add_ground(scene, {{-4, -2.35}, {4, -2.35}});
    scene.add(Line{{{-0.9, -2.3}, {0, 0}, {0.9, -2.3}}, palette::steel, 0.06});
    add_dashes(scene, {-2.6, goal_height}, {2.6, goal_height}, palette::gold);
    add_star(scene, {2.8, goal_height}, 0.13);
    const Point elbow = length * direction(state_[0] - pi / 2);
    const Point tip = elbow + length * direction(state_[0] + state_[1] - pi / 2);
    scene.add(Line{{{}, elbow}, palette::cream, 0.15});
    scene.add(Line{{elbow, tip}, palette::orange, 0.15});
    add_joint(scene, {}, 0.13);
    add_joint(scene, elbow, 0.13);
    add_torque(scene, elbow, 0.32, 0.6 * torque_);
  }

 private:
  // Shoulder angle from hanging, elbow angle from straight, and their rates, all anticlockwise.
  using State = std::array<double, 4>;

  static constexpr double pi = std::numbers::pi;
  // Of each link.
  static constexpr double mass = 1;      // kg
  static constexpr double length = 1;    // m
  static constexpr double center = 0.5;  // m from its joint to its centre of mass
  static constexpr double inertia = 1;   // kg m²

  static constexpr double gravity = 9.8;               // m/s²
  static constexpr double dt = 0.2;                    // s
  static constexpr double top_shoulder_spin = 4 * pi;  // rad/s
  static constexpr double top_elbow_spin = 9 * pi;     // rad/s
  static constexpr double goal_height = 1;             // m above the shoulder

  static State moved(State state, const State& rate, double time) {
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] += time * rate[i];
    }
    return state;
  }

  // Solves the two equations of motion, mass matrix times accelerations = torques.
  State rates(const State& state) const {
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = state;
    constexpr double own = mass * center * center + inertia;
    const double coupling = mass * length * center * std::cos(elbow);
    const double swing = mass * length * center * std::sin(elbow);
    const double m11 = 2 * own + mass * length * length + 2 * coupling;
    const double m12 = own + coupling;
    const double lower_weight = mass * center * gravity * std::sin(shoulder + elbow);
    const double upper_weight = mass * (center + length) * gravity * std::sin(shoulder);
    const double at_shoulder =
        swing * elbow_spin * (elbow_spin + 2 * shoulder_spin) - upper_weight - lower_weight;
    const double at_elbow = torque_ - swing * shoulder_spin * shoulder_spin - lower_weight;
    const double determinant = m11 * own - m12 * m12;
    return {shoulder_spin, elbow_spin, (own * at_shoulder - m12 * at_elbow) / determinant,
            (m11 * at_elbow - m12 * at_shoulder) / determinant};
  }

  void observe(std::span<float> obs) const {
    for (int joint = 0; joint < 2; ++joint) {
      obs[2 * joint] = static_cast<float>(std::cos(state_[joint]));
      obs[2 * joint + 1] = static_cast<float>(std::sin(state_[joint]));
      obs[4 + joint] = static_cast<float>(state_[2 + joint]);
    }
  }

  State state_{};
  double torque_ = 0;  // N m
};

}  // namespace

EnvFactoryPtr acrobot() {
  return std::make_unique<EnvFactoryOf<Acrobot>>();
}

}  // namespace hone
