#pragma once

#include <array>
#include <span>
#include <vector>

#include "envs/mujoco/camera.hpp"
#include "envs/mujoco/simulation.hpp"

namespace hone::mujoco {

// One of a model's geoms where it is now, as a convex shape. A mesh stands as its convex hull.
class Solid {
 public:
  // False for planes and height fields, and for what MuJoCo's own viewer hides.
  static bool is_drawn(const mjModel& model, int geom);

  Solid(const Simulation& simulation, int geom);

  Vec3 center() const { return center_; }
  bool is_sphere() const { return type_ == mjGEOM_SPHERE; }
  // Half its size where that is least.
  double thickness() const;
  // With `depth` taken off all round, and then moved.
  Solid shrunk(double depth, Vec3 shift) const;
  // If this is a capsule that starts deep inside `sphere`, cuts off that end, which would otherwise
  // be painted over the sphere.
  void trim_to(const Solid& sphere);
  // The points of its surface that bound it when it is seen along `sight`.
  std::vector<Vec3> outline(Vec3 sight) const;

 private:
  // The point that lies farthest in a direction, both in its own frame.
  Vec3 support(Vec3 towards) const;

  int type_;
  Vec3 center_;
  std::array<Vec3, 3> axes_;
  Vec3 half_size_;                   // of the box around it
  std::span<const float> vertices_;  // of a mesh
  double mesh_scale_ = 1;
};

}  // namespace hone::mujoco
