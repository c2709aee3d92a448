#include "envs/box2d/lander_picture.hpp"

#include <algorithm>
#include <cmath>
#include <hone/core/random.hpp>

#include "envs/box2d/world.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

using physics::in_metres;
using physics::pixel;

// An engine's mouth on the hull, turned so that its x axis points along the jet.
struct Nozzle {
  Pose pose;
  double size = 0;  // 0 while it is off
};

std::array<Nozzle, 2> nozzles_of(const Pose& hull, const Burn& burn) {
  const double side = burn.side > 0 ? -1 : 1;
  return {{{{hull(pixel * Point{0, -14}), hull.angle - b2_pi / 2}, burn.main},
           {{hull(pixel * Point{18 * side, 10}), hull.angle + (side > 0 ? 0 : b2_pi)},
            0.45 * std::abs(burn.side)}}};
}

void add_exhaust(Scene& scene, const LanderPicture& picture) {
  for (int step = std::max(picture.steps - LanderPicture::remembered, 0); step < picture.steps;
       ++step) {
    const Burn& burn = picture.burns.at(step % LanderPicture::remembered);
    const double age = 1.0 * (picture.steps - step) / LanderPicture::remembered;
    const double flight = 0.25 * (1 - std::exp(-3 * age));  // s, slowed as if by drag
    Rng rng(step);
    for (const auto& [pose, size] : nozzles_of(burn.hull, burn)) {
      for (int puff = 0; puff < 3 && size > 0; ++puff) {
        const Point speed = size * Point{rng.uniform(7, 13), rng.uniform(-2.2, 2.2)};
        const Color color = palette::mix(palette::gold, palette::mist, std::min(1.0, 2 * age));
        scene.add(Disc{pose(flight * speed) + flight * burn.velocity, size * (0.05 + 0.14 * age),
                       color.faded(0.55 * (1 - age) * (1 - age))});
      }
    }
  }
}

void add_flames(Scene& scene, const Pose& hull, const Burn& burn, int step) {
  for (const auto& [pose, size] : nozzles_of(hull, burn)) {
    const double length = size * Rng(step).uniform(1.0, 1.35);
    for (const auto& [scale, color] : {std::pair{1.0, palette::orange}, {0.6, palette::gold}}) {
      const double half = 0.19 * size * scale;
      scene.add(Polygon{pose({{0, half},
                              {0.25 * length * scale, 1.15 * half},
                              {length * scale, 0},
                              {0.25 * length * scale, -1.15 * half},
                              {0, -half}}),
                        color});
    }
  }
}

void add_craft(Scene& scene, const Pose& hull, const std::array<LanderPicture::Leg, 2>& legs) {
  for (const auto& [pose, is_down] : legs) {
    const Point foot = pose({0, -7 * pixel});
    const Point knee = pose({0, 8 * pixel});
    scene.add(Line{{hull.origin, knee, foot}, palette::mist, 3 * pixel});
    scene.add(Line{{hull({0, -9 * pixel}), pose({0, -pixel})}, palette::steel, 1.5 * pixel});
    scene.add(Line{Pose{foot, hull.angle}(in_metres({{-3.5, 0}, {3.5, 0}})),
                   is_down ? palette::teal : palette::cream, 2.6 * pixel});
  }
  const auto add_part = [&](std::vector<Point> outline, Color color) {
    scene.add(Polygon{hull(in_metres(std::move(outline))), color});
  };
  add_part({{-3.5, -9}, {3.5, -9}, {6.5, -14.5}, {-6.5, -14.5}}, palette::steel);
  add_part(corners({-18.5, 7.8, 37, 4.4}), palette::steel);
  add_part({{-17, -1}, {17, -1}, {14, 15}, {11, 17}, {-11, 17}, {-14, 15}}, palette::cream);
  add_part(rounded_corners({-17, -10, 34, 10}, 2), palette::orange);
  scene.add(Disc{hull({0, 8.5 * pixel}), 5.4 * pixel, palette::ground});
  scene.add(Disc{hull({0, 8.5 * pixel}), 3.9 * pixel, palette::sky});
}

}  // namespace

void LanderPicture::draw(Scene& scene, const Pose& hull, const std::array<Leg, 2>& legs) const {
  using namespace scenery;
  // The view widens as far as it must to keep a climbing lander in sight.
  const double width = std::max(physics::view_width, 1.5 * (hull.origin.y + 0.2));
  const double margin = (width - physics::view_width) / 2;
  add_sky(scene, {-margin, 1.2}, width);
  const Point planet{scene.view.x + 0.84 * width, scene.view.y + 0.54 * width};
  scene.add(Disc{planet, 0.041 * width, palette::sky.faded(0.1)});
  scene.add(Disc{planet, 0.033 * width, palette::mix(palette::horizon, palette::sky, 0.3)});
  add_hills(scene, 3.6);
  add_exhaust(scene, *this);
  add_flames(scene, hull, burns.at((steps + remembered - 1) % remembered), steps);

  std::vector<Point> surface = terrain;
  surface.insert(surface.begin(), {-margin - 1, terrain.front().y});
  surface.push_back({physics::view_width + margin + 1, terrain.back().y});
  add_ground(scene, surface);
  scene.add(Line{{pad[0], pad[1]}, palette::teal, 0.11});
  add_flag(scene, pad[0], 1.4);
  add_flag(scene, pad[1], 1.4);
  add_craft(scene, hull, legs);
}

}  // namespace hone
