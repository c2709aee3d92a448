#include "envs/mujoco/camera.hpp"

#include <algorithm>
#include <numbers>

namespace hone::mujoco {

Camera::Camera(Vec3 target, double width, double azimuth, double elevation)
    : distance_(1.25 * width) {
  const double turn = azimuth * std::numbers::pi / 180;
  const double tilt = elevation * std::numbers::pi / 180;
  right_ = {std::cos(turn), std::sin(turn), 0};
  forward_ = std::cos(tilt) * Vec3{-right_.y, right_.x, 0} - std::sin(tilt) * Vec3{0, 0, 1};
  up_ = cross(right_, forward_);
  eye_ = target - distance_ * forward_;
  view_ = {dot(target, right_) - width / 2, -width / 3, width, width / 1.5};
}

double Camera::horizon() const {
  return -distance_ * forward_.z / up_.z;
}

Point Camera::project(Vec3 point) const {
  const double scale = scale_at(point);
  return {view_.x + view_.width / 2 + scale * dot(point - eye_, right_),
          scale * dot(point - eye_, up_)};
}

std::vector<Point> Camera::project(const std::vector<Vec3>& outline) const {
  const double nearest = distance_ / 20;
  std::vector<Point> points;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Vec3 from = outline[i];
    const Vec3 to = outline[(i + 1) % outline.size()];
    const double before = depth_of(from) - nearest;
    const double after = depth_of(to) - nearest;
    if (before > 0) {
      points.push_back(project(from));
    }
    if ((before > 0) != (after > 0)) {
      points.push_back(project(from + before / (before - after) * (to - from)));
    }
  }
  const auto misses = [&](double Point::* axis, double start, double length) {
    const auto [least, most] = std::ranges::minmax(points, {}, axis);
    return most.*axis < start || least.*axis > start + length;
  };
  if (points.empty() || misses(&Point::x, view_.x, view_.width) ||
      misses(&Point::y, view_.y, view_.height)) {
    return {};
  }
  return points;
}

}  // namespace hone::mujoco
