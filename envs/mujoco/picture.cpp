#include "envs/mujoco/picture.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "envs/common/scenery.hpp"
#include "envs/mujoco/solid.hpp"

namespace hone::mujoco {
namespace {

// The way that the light travels: from high on the left, and from behind the robot, so that its
// shadow falls towards the camera.
constexpr Vec3 sunlight{0.42, -0.5, -1};
constexpr Color near_floor = palette::mix(palette::far_hills, palette::steel, 0.45);
constexpr Color far_floor = palette::mix(palette::far_hills, palette::near_hills, 0.3);
constexpr Color shadow_color = palette::mix(palette::ground, palette::far_hills, 0.35);

struct Part {
  Solid solid;
  Color color;
  int body = 0;
};

Color color_of_body(const mjModel& model, int body, const Staging& staging) {
  const char* name = mj_id2name(&model, mjOBJ_BODY, body);
  for (const Staging::Accent& accent : staging.accents) {
    if (name != nullptr && std::string_view(name).find(accent.name) != std::string_view::npos) {
      return accent.color;
    }
  }
  if (body == 0) {
    return palette::mix(palette::steel, palette::mist, 0.5);
  }
  return model.body_parentid[body] == 0 ? palette::cream : palette::orange;
}

// From back to front. The parts of a planar model are all equally far, and lie in a fixed order:
// the world, then each limb under the body that it hangs from, and spheres on top.
std::vector<Part> parts_of(const Simulation& simulation, const Staging& staging,
                           const Camera& camera) {
  const mjModel& model = simulation.model();
  std::vector<Part> parts;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (Solid::is_drawn(model, geom)) {
      const int body = model.geom_bodyid[geom];
      parts.push_back({Solid(simulation, geom), color_of_body(model, body, staging), body});
    }
  }
  for (const Part& ball : parts) {
    if (ball.solid.is_sphere()) {
      std::ranges::for_each(parts, [&](Part& part) { part.solid.trim_to(ball.solid); });
    }
  }
  const bool is_planar = model.jnt_type[0] != mjJNT_FREE;
  std::ranges::stable_sort(parts, std::greater(), [&](const Part& part) {
    if (part.body == 0) {
      return HUGE_VAL;
    }
    const double layer = part.solid.is_sphere() ? 0 : part.body;
    return is_planar ? layer : camera.depth_of(part.solid.center());
  });
  return parts;
}

void add_outline(Scene& scene, const Camera& camera, const std::vector<Vec3>& outline,
                 Color color) {
  if (std::vector<Point> points = camera.project(outline); !points.empty()) {
    scene.add(Polygon{std::move(points), color});
  }
}

void add_backdrop(Scene& scene, const Camera& camera) {
  const Rect& view = camera.view();
  scenery::add_sky(scene, {view.x, view.y}, view.width);
  const double depth = std::min(camera.horizon() - view.y, view.height);
  if (depth < view.height) {
    scene.add(Gradient{{view.x, camera.horizon(), view.width, view.height - depth},
                       palette::horizon,
                       palette::horizon.faded(0)});
    scenery::add_hills(scene, camera.horizon() - 0.05 * view.height);
  }
  scene.add(Gradient{{view.x, view.y, view.width, depth}, near_floor, far_floor});
}

// Opaque, so that they are no darker where they overlap.
void add_shadow(Scene& scene, const Camera& camera, const Solid& solid, double floor) {
  std::vector<Vec3> outline = solid.outline(sunlight);
  for (Vec3& point : outline) {
    point = point + (floor - point.z) / sunlight.z * sunlight;
  }
  add_outline(scene, camera, outline, shadow_color);
}

// The light squares of a chessboard, which let the shadows through and fade into the distance.
void add_tiles(Scene& scene, const Camera& camera, Vec3 target, const Staging& staging) {
  constexpr int reach = 22;  // in tiles
  const double side = staging.tile;
  const Vec3 middle{2 * side * std::round(target.x / (2 * side)),
                    2 * side * std::round(target.y / (2 * side)), staging.floor};
  for (int row = -reach; row <= reach; ++row) {
    for (int column = -reach + std::abs(row) % 2; column <= reach; column += 2) {
      const Vec3 corner = middle + side * Vec3{1.0 * column, 1.0 * row, 0};
      const double nearness =
          1 - std::hypot(corner.x - target.x, corner.y - target.y) / (side * (reach - 1));
      if (nearness > 0) {
        add_outline(scene, camera,
                    {corner, corner + Vec3{side, 0, 0}, corner + Vec3{side, side, 0},
                     corner + Vec3{0, side, 0}},
                    palette::mist.faded(0.15 * nearness * nearness));
      }
    }
  }
}

// Every second metre along x, on the near side of the robot.
void add_distances(Scene& scene, const Camera& camera, Vec3 target, const Staging& staging) {
  const int marks = static_cast<int>(staging.width / 2) + 1;
  for (int mark = -marks; mark <= marks; ++mark) {
    const double x = 2 * (std::round(target.x / 2) + mark);
    const Vec3 place{x, target.y - 0.23 * staging.width, staging.floor};
    if (camera.depth_of(place) > staging.width / 4) {
      scene.add(Text{concat(x, " m"), camera.project(place),
                     0.018 * staging.width * camera.scale_at(place), palette::mist, Align::center});
    }
  }
}

// A dark rim, and then ever smaller and lighter copies, each a little nearer to the light.
void add_part(Scene& scene, const Camera& camera, const Part& part) {
  constexpr int shades = 10;
  const Vec3 sight = (part.solid.center() - camera.eye()).unit();
  const Vec3 to_light = (dot(sunlight, sight) * sight - sunlight).unit();
  const double thickness = part.solid.thickness();
  const double rim = std::min(0.0016 * camera.view().width, thickness / 4);
  add_outline(scene, camera, part.solid.shrunk(-rim, {}).outline(sight), palette::night);
  const Color darkest = palette::mix(part.color, palette::ground, 0.36);
  for (int shade = 0; shade < shades; ++shade) {
    const double share = 1.0 * shade / (shades - 1);
    const double depth = 0.72 * thickness * share;
    const Color color = share < 0.6
                            ? palette::mix(darkest, part.color, share / 0.6)
                            : palette::mix(part.color, Color::hex(0xffffff), 0.7 * (share - 0.6));
    add_outline(scene, camera, part.solid.shrunk(depth, 0.6 * depth * to_light).outline(sight),
                color);
  }
}

}  // namespace

void draw_simulation(Scene& scene, const Simulation& simulation, const Staging& staging) {
  const int robot = simulation.model().body_rootid[simulation.model().jnt_bodyid[0]];
  Vec3 target = staging.follows ? vec3_at(simulation.data().subtree_com, robot) : Vec3{};
  // The camera rises only for a leap that would leave the view.
  target.z = std::max(staging.height, target.z - staging.width / 7);
  const Camera camera(target, staging.width, staging.azimuth, staging.elevation);
  const std::vector<Part> parts = parts_of(simulation, staging, camera);

  add_backdrop(scene, camera);
  for (const Part& part : parts) {
    add_shadow(scene, camera, part.solid, staging.floor);
  }
  add_tiles(scene, camera, target, staging);
  if (staging.follows) {
    add_distances(scene, camera, target, staging);
  }
  for (const Part& part : parts) {
    add_part(scene, camera, part);
  }
}

}  // namespace hone::mujoco
