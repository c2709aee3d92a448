#include "envs/common/scenery.hpp"

#include <algorithm>
#include <cmath>
#include <hone/core/random.hpp>
#include <numbers>

namespace hone::scenery {
namespace {

// A line of the usual weight is this share of the view's width.
constexpr double line_weight = 1.0 / 300;

void fill_below(Scene& scene, std::vector<Point> outline, Color color) {
  const double bottom = scene.view.y;
  outline.push_back({outline.back().x, bottom});
  outline.push_back({outline.front().x, bottom});
  scene.add(Polygon{std::move(outline), color});
}

}  // namespace

void add_sky(Scene& scene, Point lower_left, double width) {
  const Rect view{lower_left.x, lower_left.y, width, width / 1.5};
  scene.view = view;
  scene.background = palette::night;
  scene.add(Gradient{view, palette::horizon, palette::panel});
  Rng rng(1);
  for (int star = 0; star < 70; ++star) {
    const double height = rng.uniform(0.35, 1);
    const Point center{view.x + rng.uniform() * width, view.y + height * view.height};
    scene.add(Disc{center, width * rng.uniform(0.0006, 0.0017),
                   palette::cream.faded(height * rng.uniform(0.15, 0.7))});
  }
}

void add_hills(Scene& scene, double base) {
  const Rect view = scene.view;
  const auto add_range = [&](double drift, double height, double phase, Color color) {
    constexpr int pieces = 120;
    std::vector<Point> ridge;
    for (int i = 0; i <= pieces; ++i) {
      const double across = 1.0 * i / pieces;
      const double t = 7 * (across + drift * view.x / view.width) + phase;
      const double rise =
          1 + 0.4 * std::sin(t) + 0.22 * std::sin(2.3 * t + 1) + 0.08 * std::sin(5.1 * t);
      ridge.push_back({view.x + across * view.width, base + rise * height * view.height});
    }
    fill_below(scene, std::move(ridge), color);
  };
  add_range(0.1, 0.15, 0.6, palette::far_hills);
  add_range(0.3, 0.07, 3.9, palette::near_hills);
}

void add_ground(Scene& scene, const std::vector<Point>& surface) {
  fill_below(scene, surface, palette::ground);
  scene.add(Line{surface, palette::mist, line_weight * scene.view.width});
}

void add_flag(Scene& scene, Point foot, double height) {
  const Point top = foot + Point{0, height};
  scene.add(Polygon{{top, top + height * Point{0.5, -0.16}, top + height * Point{0, -0.32}},
                    palette::gold});
  scene.add(Line{{foot, top}, palette::cream, 0.045 * height});
}

void add_joint(Scene& scene, Point center, double radius) {
  scene.add(Disc{center, radius, palette::cream});
  scene.add(Disc{center, 0.45 * radius, palette::ground});
}

void add_torque(Scene& scene, Point center, double radius, double torque) {
  if (std::abs(torque) > 0.03) {
    constexpr double top = std::numbers::pi / 2;
    const double sweep = 2.1 * torque;
    add_arrow(scene, arc(center, radius, top - sweep, top + sweep), palette::teal,
              1.7 * line_weight * scene.view.width);
  }
}

void add_dashes(Scene& scene, Point from, Point to, Color color) {
  const Point span = to - from;
  const double width = 0.7 * line_weight * scene.view.width;
  const int dashes = 1 + static_cast<int>(std::hypot(span.x, span.y) / (8 * width));
  for (int dash = 0; dash < dashes; ++dash) {
    const auto at = [&](double part) { return from + (dash + part) / dashes * span; };
    scene.add(Line{{at(0.25), at(0.75)}, color, width});
  }
}

void frame_grid(Scene& scene, double columns, double rows) {
  const double width = 1.16 * std::max(columns, 1.5 * rows);
  add_sky(scene, {(columns - width) / 2, (rows - width / 1.5) / 2}, width);
  const double rim = width / 90;
  const Rect board{-rim, -rim, columns + 2 * rim, rows + 2 * rim};
  scene.add(Polygon{rounded_corners(board, 1.5 * rim), palette::night});
}

void add_tile(Scene& scene, Point lower_left, Color color) {
  const Rect face{lower_left.x + 0.04, lower_left.y + 0.04, 0.92, 0.92};
  scene.add(Polygon{rounded_corners(face, 0.1), color});
}

void add_token(Scene& scene, Point center, double radius) {
  scene.add(Disc{center, 1.12 * radius, palette::night});
  scene.add(Disc{center, radius, palette::orange});
  for (const double side : {-1.0, 1.0}) {
    const Point eye = center + radius * Point{0.36 * side, 0.18};
    scene.add(Disc{eye, 0.26 * radius, palette::cream});
    scene.add(Disc{eye + radius * Point{0.05, -0.03}, 0.13 * radius, palette::night});
  }
}

void add_star(Scene& scene, Point center, double radius) {
  std::vector<Point> points;
  for (int i = 0; i < 10; ++i) {
    const double reach = i % 2 == 0 ? radius : 0.45 * radius;
    points.push_back(center + reach * direction(std::numbers::pi * (0.5 + i / 5.0)));
  }
  scene.add(Polygon{std::move(points), palette::gold});
}

}  // namespace hone::scenery
