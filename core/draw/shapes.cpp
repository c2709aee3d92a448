#include "core/draw/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hone {

Point direction(double angle) {
  return {std::cos(angle), std::sin(angle)};
}

Point Pose::operator()(Point local) const {
  const Point along = direction(angle);
  return origin + local.x * along + local.y * Point{-along.y, along.x};
}

std::vector<Point> Pose::operator()(std::vector<Point> local) const {
  for (Point& point : local) {
    point = (*this)(point);
  }
  return local;
}

std::vector<Point> corners(const Rect& rect) {
  const auto [x, y, width, height] = rect;
  return {{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}};
}

std::vector<Point> rounded_corners(const Rect& rect, double radius) {
  radius = std::min({radius, rect.width / 2, rect.height / 2});
  const Rect centers{rect.x + radius, rect.y + radius, rect.width - 2 * radius,
                     rect.height - 2 * radius};
  constexpr double quarter = std::numbers::pi / 2;
  std::vector<Point> outline;
  double angle = 2 * quarter;
  for (const Point center : corners(centers)) {
    const std::vector<Point> turn = arc(center, radius, angle, angle + quarter);
    outline.insert(outline.end(), turn.begin(), turn.end());
    angle += quarter;
  }
  return outline;
}

std::vector<Point> arc(Point center, double radius, double from_angle, double to_angle) {
  const int pieces = 2 + static_cast<int>(8 * std::abs(to_angle - from_angle));
  std::vector<Point> points;
  for (int i = 0; i <= pieces; ++i) {
    points.push_back(center +
                     radius * direction(std::lerp(from_angle, to_angle, 1.0 * i / pieces)));
  }
  return points;
}

Point point_in_view(const Rect& view, const Rect& area, Point point) {
  const auto center = [](const Rect& rect) {
    return Point{rect.x + rect.width / 2, rect.y + rect.height / 2};
  };
  const double scale = std::max(view.width / area.width, view.height / area.height);
  return center(view) + scale * (point - center(area));
}

void add_dashed(Scene& scene, const Line& line, double dash, double gap) {
  double start = 0;  // of the next dash, along the current segment
  for (std::size_t i = 1; i < line.points.size(); ++i) {
    const Point from = line.points[i - 1];
    const Point span = line.points[i] - from;
    const double length = std::hypot(span.x, span.y);
    const auto at = [&](double along) {
      return from + std::clamp(along / length, 0.0, 1.0) * span;
    };
    while (length > 0 && start < length) {
      scene.add(Line{{at(start), at(start + dash)}, line.color, line.width});
      if (start + dash > length) {  // it goes on around the corner
        break;
      }
      start += dash + gap;
    }
    start -= length;
  }
}

void add_arrow(Scene& scene, std::vector<Point> path, Color color, double width) {
  const Point last_leg = path.back() - path[path.size() - 2];
  const Pose tip{path.back(), std::atan2(last_leg.y, last_leg.x)};
  scene.add(Line{std::move(path), color, width});
  scene.add(Polygon{
      tip({{1.6 * width, 0}, {-1.2 * width, 1.8 * width}, {-1.2 * width, -1.8 * width}}), color});
}

}  // namespace hone
