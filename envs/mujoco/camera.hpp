#pragma once

// Perspective for a `Scene`. In the world z points up, and lengths are in metres.

#include <cmath>
#include <hone/core/scene.hpp>
#include <vector>

namespace hone::mujoco {

struct Vec3 {
  double x = 0;
  double y = 0;
  double z = 0;

  friend Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Vec3 operator*(double factor, Vec3 a) {
    return {factor * a.x, factor * a.y, factor * a.z};
  }
  friend double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  friend Vec3 cross(Vec3 a, Vec3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }

  // Of length 1, unless it is zero.
  Vec3 unit() const { return 1 / (std::sqrt(dot(*this, *this)) + 1e-300) * *this; }
};

// One row of an array of three columns.
template <class Number>
Vec3 vec3_at(const Number* array, std::ptrdiff_t row) {
  return {array[3 * row], array[3 * row + 1], array[3 * row + 2]};
}

class Camera {
 public:
  // Looks at `target`, where the view is `width` across. With both angles 0 it looks along y. The
  // azimuth takes it round towards +x and the elevation up, both in degrees.
  Camera(Vec3 target, double width, double azimuth, double elevation);

  Vec3 eye() const { return eye_; }
  // In the proportions 3:2. It moves with the target, so that the scenery drifts.
  const Rect& view() const { return view_; }
  // Its height in the scene, which may be above the view.
  double horizon() const;

  // Along the line of sight.
  double depth_of(Vec3 point) const { return dot(point - eye_, forward_); }
  // The size in the scene of a metre at that point, which is in front of the camera.
  double scale_at(Vec3 point) const { return distance_ / depth_of(point); }
  Point project(Vec3 point) const;
  // The part of a convex outline that is in front of the camera. Empty if it is out of view.
  std::vector<Point> project(const std::vector<Vec3>& outline) const;

 private:
  double distance_;
  Vec3 forward_;
  Vec3 right_;
  Vec3 up_;
  Vec3 eye_;
  Rect view_;
};

}  // namespace hone::mujoco
