// Oleg Klimov's lander, with the constants of Gymnasium's version 3.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "envs/box2d/lander_picture.hpp"
#include "envs/box2d/world.hpp"
#include "envs/common/factories.hpp"

namespace hone {
namespace {

using namespace physics;

class LunarLander final : public Env {
 public:
  struct Options {
    bool continuous = false;
    double gravity = -10;
    bool enable_wind = false;
    double wind_power = 15;
    double turbulence_power = 1.5;

    void declare(Settings& settings) {
      settings.add("continuous", continuous, "Throttles in place of switches");
      settings.add("gravity", gravity, "Acceleration along y, in m/s²").above(-12).below(0);
      settings.add("enable_wind", enable_wind, "Gusts push and turn the lander in flight");
      settings.add("wind_power", wind_power, "Strongest push of the wind, in N").between(0, 1000);
      settings.add("turbulence_power", turbulence_power, "Strongest torque of the wind, in N m")
          .between(0, 1000);
    }
  };

  explicit LunarLander(const Options& options) : options_(options) {}

  EnvSpec spec() const override {
    EnvSpec spec{.observation = observation_space_,
                 .max_episode_steps = 1000,
                 .reward_threshold = 200,
                 .frames_per_second = steps_per_second};
    if (options_.continuous) {
      spec.action = Space::uniform_box(-1, 1, {2});
      spec.action_names = {"main engine", "side engines"};
      spec.controls = {
          {"Left", "left", 1, -1}, {"Right", "right", 1, 1}, {"Up", "main engine", 0, 1}};
      spec.idle_action = {0, 0};
    } else {
      spec.action = Space::discrete(4);
      spec.action_names = {"coast", "left", "main engine", "right"};
      spec.controls = {
          {"Left", "left", 0, 1}, {"Right", "right", 0, 3}, {"Up", "main engine", 0, 2}};
      spec.idle_action = {0};
    }
    return spec;
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    rng_ = Rng(seed);
    world_ = std::make_unique<World>(options_.gravity);
    picture_.steps = 0;
    build_terrain();
    build_lander();
    wind_phase_ = rng_.below(19'998) - 9999;
    turbulence_phase_ = rng_.below(19'998) - 9999;
    fly({}, obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    Burn burn;
    if (options_.continuous) {
      // An engine runs at half power or more, or not at all.
      const double side = std::clamp<double>(action[1], -1, 1);
      burn.main = action[0] > 0 ? (std::min<double>(action[0], 1) + 1) / 2 : 0;
      burn.side = std::abs(side) > 0.5 ? side : 0;
    } else {
      burn.main = action.index() == 2 ? 1 : 0;
      burn.side = action.index() % 2 == 1 ? action.index() - 2 : 0;
    }
    return fly(burn, obs);
  }

  void draw(Scene& scene) const override {
    picture_.draw(scene, pose_of(*hull_),
                  {{{pose_of(*legs_[0]), world_->foot_is_down(0)},
                    {pose_of(*legs_[1]), world_->foot_is_down(1)}}});
  }

 private:
  static constexpr double pad_height = view_height / 4;  // m, before smoothing
  static constexpr Point leg_reach = pixel * Point{20, 18};
  static constexpr double main_power = 13;    // N s per metre of the engine's offset
  static constexpr double side_power = 0.6;   // likewise
  static constexpr double first_kick = 1000;  // N, for one step

  void build_terrain() {
    constexpr int corners = 11;
    constexpr int middle = corners / 2;
    std::array<double, corners + 1> heights{};
    for (int i = 0; i <= corners; ++i) {
      const double height = rng_.uniform(0, view_height / 2);
      heights.at(i) = std::abs(i - middle) <= 2 ? pad_height : height;
    }
    std::vector<Point>& terrain = picture_.terrain;
    terrain.clear();
    for (int i = 0; i < corners; ++i) {
      const double nearby =
          heights.at(i == 0 ? corners : i - 1) + heights.at(i) + heights.at(i + 1);
      terrain.push_back({view_width * i / (corners - 1), 0.33 * nearby});
    }
    picture_.pad = {terrain[middle - 1], terrain[middle + 1]};
    world_->add_ground({0, 0}, {view_width, 0}, 0.2F);
    for (int i = 1; i < corners; ++i) {
      world_->add_ground(terrain[i - 1], terrain[i], 0.1F);
    }
  }

  void build_lander() {
    const Point start{view_width / 2, view_height};
    hull_ = &world_->add_hull(
        start, in_metres({{-14, 17}, {-17, 0}, {-17, -10}, {17, -10}, {17, 0}, {14, 17}}));
    const Point kick{rng_.uniform(-first_kick, first_kick), rng_.uniform(-first_kick, first_kick)};
    hull_->ApplyForceToCenter(to_vec(kick), true);
    for (int index = 0; index < 2; ++index) {
      const float side = index == 0 ? -1 : 1;
      b2Body& leg = world_->add_limb({start - Point{side * leg_reach.x, 0}, 0.05 * side},
                                     pixel * Point{2, 8});
      // The motor is the leg's spring.
      world_->join(*hull_, leg,
                   {.anchor_on_child = {side * leg_reach.x, leg_reach.y},
                    .lowest_angle = std::min(-0.4F * side, -0.9F * side),
                    .highest_angle = std::max(-0.4F * side, -0.9F * side),
                    .motor_speed = 0.3F * side,
                    .motor_torque = 40});
      world_->set_foot(index, leg);
      legs_.at(index) = &leg;
    }
  }

  StepResult fly(Burn burn, std::span<float> obs) {
    if (options_.enable_wind && !world_->foot_is_down(0) && !world_->foot_is_down(1)) {
      hull_->ApplyForceToCenter(to_vec({options_.wind_power * gust(wind_phase_++), 0}), true);
      hull_->ApplyTorque(static_cast<float>(options_.turbulence_power * gust(turbulence_phase_++)),
                         true);
    }
    fire(burn);
    world_->step();

    burn.hull = pose_of(*hull_);
    burn.velocity = {hull_->GetLinearVelocity().x, hull_->GetLinearVelocity().y};
    picture_.burns.at(picture_.steps++ % LanderPicture::remembered) = burn;
    const Point place{(burn.hull.origin.x - view_width / 2) / (view_width / 2),
                      (burn.hull.origin.y - pad_height - leg_reach.y) / (view_height / 2)};
    const Point pace{burn.velocity.x * view_width / 2 / steps_per_second,
                     burn.velocity.y * view_height / 2 / steps_per_second};
    const double first_down = world_->foot_is_down(0) ? 1 : 0;
    const double second_down = world_->foot_is_down(1) ? 1 : 0;
    const double spin = 20 * hull_->GetAngularVelocity() / steps_per_second;
    write_observation(std::array{place.x, place.y, pace.x, pace.y, burn.hull.angle, spin,
                                 first_down, second_down},
                      observation_space_, obs);

    const double distance = std::hypot(place.x, place.y) + std::hypot(pace.x, pace.y);
    const double potential =
        10 * (first_down + second_down) - 100 * (distance + std::abs(burn.hull.angle));
    const double gain = potential - std::exchange(potential_, potential);
    if (!hull_->IsAwake()) {
      return {100, true};
    }
    if (world_->hull_has_touched() || std::abs(place.x) >= 1) {
      return {-100, true};
    }
    return {gain - 0.3 * burn.main - 0.03 * std::abs(burn.side)};
  }

  // Never periodic, as the two frequencies have an irrational ratio.
  static double gust(int phase) {
    return std::tanh(std::sin(0.02 * phase) + std::sin(0.01 * std::numbers::pi * phase));
  }

  // An engine's impulse is in proportion to its offset from the centre, which scatters a little.
  void fire(const Burn& burn) {
    const Pose hull = pose_of(*hull_);
    const Point right = direction(hull.angle);
    const Point down{right.y, -right.x};
    const double lengthwise = pixel * rng_.uniform(-1, 1);
    const double crosswise = pixel * rng_.uniform(-1, 1);
    const auto push = [&](Point offset, double power, Point from) {
      hull_->ApplyLinearImpulse(to_vec(-power * offset), to_vec(from + offset), true);
    };
    if (burn.main > 0) {
      push((4 * pixel + 2 * lengthwise) * down - crosswise * right, main_power * burn.main,
           hull.origin);
    }
    if (burn.side != 0) {
      // Gymnasium puts these engines 17 pixels up in x and 14 in y, so their lever varies.
      const Point mount = hull.origin - pixel * Point{17 * down.x, 14 * down.y};
      const double outward = 3 * crosswise + std::copysign(12 * pixel, burn.side);
      push(lengthwise * down - outward * right, side_power * std::abs(burn.side), mount);
    }
  }

  static constexpr float turn = 2 * std::numbers::pi_v<float>;

  Options options_;
  Space observation_space_ =
      Space::box({-2.5, -2.5, -10, -10, -turn, -10, 0, 0}, {2.5, 2.5, 10, 10, turn, 10, 1, 1});
  Rng rng_;
  std::unique_ptr<World> world_;
  b2Body* hull_ = nullptr;
  std::array<b2Body*, 2> legs_{};
  int wind_phase_ = 0;
  int turbulence_phase_ = 0;
  double potential_ = 0;
  LanderPicture picture_;
};

}  // namespace

EnvFactoryPtr lunar_lander(Actions actions) {
  return env_factory<LunarLander>(LunarLander::Options{actions == Actions::continuous});
}

}  // namespace hone
