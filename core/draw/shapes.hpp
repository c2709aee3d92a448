#pragma once

// Geometry for drawing.

#include <hone/core/scene.hpp>
#include <vector>

namespace hone {

constexpr Point operator+(Point a, Point b) {
  return {a.x + b.x, a.y + b.y};
}
constexpr Point operator-(Point a, Point b) {
  return {a.x - b.x, a.y - b.y};
}
constexpr Point operator*(double factor, Point point) {
  return {factor * point.x, factor * point.y};
}

// The point at distance 1 from the origin, `angle` radians anticlockwise from the right.
Point direction(double angle);

// A position and a rotation, which take a body's own coordinates into the scene's.
struct Pose {
  Point origin;
  double angle = 0;

  Point operator()(Point local) const;
  std::vector<Point> operator()(std::vector<Point> local) const;
};

std::vector<Point> corners(const Rect& rect);
std::vector<Point> rounded_corners(const Rect& rect, double radius);
std::vector<Point> arc(Point center, double radius, double from_angle, double to_angle);

// Where a point of `area` lies in a `view` that is fitted into that area, as an inset is.
Point point_in_view(const Rect& view, const Rect& area, Point point);

// `line` as dashes of one length with gaps of another.
void add_dashed(Scene& scene, const Line& line, double dash, double gap);

// An arrow along `path`, with its tip at the last point.
void add_arrow(Scene& scene, std::vector<Point> path, Color color, double width);

}  // namespace hone
