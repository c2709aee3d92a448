// Oleg Klimov's walker, with the constants of Gymnasium's version 3.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/text.hpp"
#include "envs/box2d/walker_course.hpp"
#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

using namespace physics;

class BipedalWalker final : public Env {
 public:
  struct Options {
    int max_episode_steps = 0;
    bool hardcore = false;

    void declare(Settings& settings) {
      settings.add("hardcore", hardcore, "Stumps, pits and stairs on the course");
    }
  };

  explicit BipedalWalker(const Options& options) : options_(options) {}

  EnvSpec spec() const override {
    return {.observation = observation_space_,
            .action = Space::uniform_box(-1, 1, {4}),
            .max_episode_steps = options_.max_episode_steps,
            .reward_threshold = 300,
            .frames_per_second = steps_per_second,
            .action_names = {"far hip", "far knee", "near hip", "near knee"},
            .controls = {{"Q", "far hip back", 0, -1},
                         {"W", "far hip forward", 0, 1},
                         {"A", "far knee bend", 1, -1},
                         {"Z", "far knee stretch", 1, 1},
                         {"I", "near hip back", 2, -1},
                         {"O", "near hip forward", 2, 1},
                         {"K", "near knee bend", 3, -1},
                         {"M", "near knee stretch", 3, 1}},
            .idle_action = {0, 0, 0, 0}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    Rng rng(seed);
    world_ = std::make_unique<World>(-10);
    course_ = make_walker_course(options_.hardcore, rng);
    for (const Rect& block : course_.blocks) {
      world_->add_ground(corners(block), ground_friction);
    }
    for (std::size_t i = 1; i < course_.surface.size(); ++i) {
      world_->add_ground(course_.surface[i - 1], course_.surface[i], ground_friction);
    }
    build_walker();
    hull_->ApplyForceToCenter(to_vec({rng.uniform(-5, 5), 0}), true);
    const std::array<float, 4> idle{};
    step(Action(idle), obs);
  }

  // An action's sign sets its motor's direction, and its size the torque that the motor may use.
  StepResult step(Action action, std::span<float> obs) override {
    double effort = 0;
    for (int i = 0; i < 4; ++i) {
      const float strength = std::min(std::abs(action[i]), 1.0F);
      joints_.at(i)->SetMotorSpeed(strength == 0 ? 0 : std::copysign(top_speed(i), action[i]));
      joints_.at(i)->SetMaxMotorTorque(top_torque * strength);
      effort += top_torque * strength;
    }
    world_->step();
    const Pose hull = pose_of(*hull_);
    for (int ray = 0; ray < rays; ++ray) {
      lidar_.at(ray) = world_->cast_ray(hull.origin, hull.origin + ray_reach(ray));
    }
    observe(obs);

    const double potential = 130 * pixel * hull.origin.x - 5 * std::abs(hull.angle);
    const double gain = potential - std::exchange(potential_, potential);
    if (world_->hull_has_touched() || hull.origin.x < 0) {
      return {-100, true};
    }
    return {gain - 0.00035 * effort, hull.origin.x > WalkerCourse::finish};
  }

  void draw(Scene& scene) const override {
    const Pose hull = pose_of(*hull_);
    scenery::add_sky(scene, {hull.origin.x - 5, hull.origin.y / 2 - 2.2}, 15);
    draw_course(scene);
    for (int ray = 0; ray < rays; ++ray) {
      const Point end = hull.origin + lidar_.at(ray) * ray_reach(ray);
      scene.add(Line{{hull.origin, end}, palette::teal.faded(0.22), 0.022});
      if (lidar_.at(ray) < 1) {
        scene.add(Disc{end, 0.06, palette::teal});
      }
    }
    draw_leg(scene, 0, palette::rust);
    scene.add(Polygon{hull(hull_outline()), palette::cream});
    scene.add(Line{hull(hull_outline()), palette::cream, 0.06, true});
    scene.add(Polygon{hull(in_metres({{7, 6.5}, {29, 0.2}, {29, -2.5}, {7, -2.5}})), palette::sky});
    scene.add(Line{hull(in_metres({{-25, 2}, {-8, 2}})), palette::mist, 0.09});
    draw_leg(scene, 1, palette::orange);
  }

 private:
  static constexpr int rays = 10;
  static constexpr float top_torque = 80;  // N m
  static constexpr float ground_friction = 2.5;
  static constexpr Point half_bone = pixel * Point{4, 17};
  static constexpr Point hip{0, -8 * pixel};

  // In rad/s. Hips and knees alternate.
  static float top_speed(int joint) { return joint % 2 == 0 ? 4 : 6; }

  // The rays fan out from straight down to nearly straight ahead.
  static Point ray_reach(int ray) {
    return 160 * pixel * direction(1.5 * ray / rays - std::numbers::pi / 2);
  }

  static std::vector<Point> hull_outline() {
    return in_metres({{-30, 9}, {6, 9}, {34, 1}, {34, -8}, {-30, -8}});
  }

  static Space make_observation_space() {
    constexpr float pi = std::numbers::pi_v<float>;
    std::vector<float> low{-pi, -5, -5, -5, -pi, -5, -pi, -5, 0, -pi, -5, -pi, -5, 0};
    std::vector<float> high{pi, 5, 5, 5, pi, 5, pi, 5, 5, pi, 5, pi, 5, 5};
    low.insert(low.end(), rays, -1);
    high.insert(high.end(), rays, 1);
    return Space::box(std::move(low), std::move(high));
  }

  void build_walker() {
    const Point start{WalkerCourse::stride * WalkerCourse::level_points / 2,
                      WalkerCourse::start_height + 4 * half_bone.y};
    const Point top{0, half_bone.y};
    hull_ = &world_->add_hull(start, hull_outline());
    for (int leg = 0; leg < 2; ++leg) {
      // As in Gymnasium the legs start 16 pixels above their joints, and the first step sets them.
      const double lean = leg == 0 ? -0.05 : 0.05;
      b2Body& thigh = world_->add_limb({start - top - hip, lean}, half_bone);
      joints_.at(2 * leg) = &world_->join(*hull_, thigh, {hip, top, -0.8F, 1.1F});
      b2Body& shin = world_->add_limb({start - 3 * top - hip, lean}, {0.8 * half_bone.x, top.y});
      joints_.at(2 * leg + 1) = &world_->join(thigh, shin, {-1 * top, top, -1.6F, -0.1F});
      world_->set_foot(leg, shin);
    }
  }

  void observe(std::span<float> obs) const {
    const b2Vec2 velocity = hull_->GetLinearVelocity();
    std::array<double, 14 + rays> values{hull_->GetAngle(),
                                         2 * hull_->GetAngularVelocity() / steps_per_second,
                                         0.3 * velocity.x * view_width / steps_per_second,
                                         0.3 * velocity.y * view_height / steps_per_second};
    std::size_t next = 4;
    for (int i = 0; i < 4; ++i) {
      const bool is_knee = i % 2 == 1;
      values.at(next++) = joints_.at(i)->GetJointAngle() + (is_knee ? 1.0 : 0.0);
      values.at(next++) = joints_.at(i)->GetJointSpeed() / top_speed(i);
      if (is_knee) {
        values.at(next++) = world_->foot_is_down(i / 2) ? 1 : 0;
      }
    }
    std::ranges::copy(lidar_, values.end() - rays);
    write_observation(values, observation_space_, obs);
  }

  void draw_course(Scene& scene) const {
    using namespace scenery;
    add_hills(scene, WalkerCourse::start_height);
    std::vector<Point> surface = course_.surface;
    surface.insert(surface.begin(), surface.front() - Point{20, 0});
    surface.push_back(surface.back() + Point{20, 0});
    add_ground(scene, surface);
    for (const Rect& block : course_.blocks) {
      scene.add(Polygon{corners(block), palette::steel});
      scene.add(Line{corners(block), palette::mist, 0.04, true});
    }
    for (int metres = 0; metres < WalkerCourse::finish; metres += 5) {
      scene.add(Text{concat(metres, " m"),
                     {1.0 * metres, scene.view.y + 0.3},
                     0.26,
                     palette::steel,
                     Align::center});
    }
    add_flag(scene, course_.surface[3], 1.6);
    add_flag(scene, course_.surface[WalkerCourse::points - 10], 1.6);
  }

  void draw_leg(Scene& scene, int leg, Color color) const {
    const Pose thigh = pose_of(*joints_.at(2 * leg)->GetBodyB());
    const Pose shin = pose_of(*joints_.at(2 * leg + 1)->GetBodyB());
    const Point top{0, half_bone.y};
    const Point foot = shin({0, 0.8 * half_bone.x - half_bone.y});
    scene.add(Line{{thigh(top), shin(top)}, color, 2 * half_bone.x});
    scene.add(Line{{shin(top), foot}, color, 1.6 * half_bone.x});
    scene.add(Disc{foot, 0.9 * half_bone.x, world_->foot_is_down(leg) ? palette::teal : color});
    scenery::add_joint(scene, thigh(top), 0.11);
    scenery::add_joint(scene, shin(top), 0.09);
  }

  Options options_;
  Space observation_space_ = make_observation_space();
  std::unique_ptr<World> world_;
  WalkerCourse course_;
  b2Body* hull_ = nullptr;
  std::array<b2RevoluteJoint*, 4> joints_{};
  std::array<double, rays> lidar_{};  // shares of each ray's reach
  double potential_ = 0;
};

}  // namespace

EnvFactoryPtr bipedal_walker(Course course) {
  const bool hardcore = course == Course::hardcore;
  return env_factory<BipedalWalker>(BipedalWalker::Options{hardcore ? 2000 : 1600, hardcore});
}

}  // namespace hone
