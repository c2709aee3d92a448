#include "envs/mujoco/solid.hpp"

#include <algorithm>
#include <numbers>

namespace hone::mujoco {
namespace {

Vec3 half_size_of(int type, Vec3 size) {
  switch (type) {
    case mjGEOM_SPHERE:
      return {size.x, size.x, size.x};
    case mjGEOM_CAPSULE:
      return {size.x, size.x, size.x + size.y};
    case mjGEOM_CYLINDER:
      return {size.x, size.x, size.y};
    default:
      return size;
  }
}

Vec3 farthest_vertex(std::span<const float> vertices, Vec3 towards) {
  Vec3 best = vec3_at(vertices.data(), 0);
  for (std::ptrdiff_t i = 1; i < std::ssize(vertices) / 3; ++i) {
    const Vec3 vertex = vec3_at(vertices.data(), i);
    best = dot(vertex - best, towards) > 0 ? vertex : best;
  }
  return best;
}

}  // namespace

bool Solid::is_drawn(const mjModel& model, int geom) {
  constexpr int first_hidden_group = 3;
  const int type = model.geom_type[geom];
  return type != mjGEOM_PLANE && type != mjGEOM_HFIELD &&
         model.geom_group[geom] < first_hidden_group && model.geom_rgba[4 * geom + 3] > 0;
}

Solid::Solid(const Simulation& simulation, int geom)
    : type_(simulation.model().geom_type[geom]),
      center_(vec3_at(simulation.data().geom_xpos, geom)),
      half_size_(half_size_of(type_, vec3_at(simulation.model().geom_size, geom))) {
  const std::span<const double> rotation(&simulation.data().geom_xmat[9 * geom], 9);
  for (int axis = 0; axis < 3; ++axis) {
    axes_.at(axis) = {rotation[axis], rotation[3 + axis], rotation[6 + axis]};
  }
  if (type_ == mjGEOM_MESH) {
    const mjModel& model = simulation.model();
    const int mesh = model.geom_dataid[geom];
    vertices_ =
        std::span(&model.mesh_vert[3 * model.mesh_vertadr[mesh]], 3 * model.mesh_vertnum[mesh]);
  }
}

double Solid::thickness() const {
  return std::min({half_size_.x, half_size_.y, half_size_.z});
}

Solid Solid::shrunk(double depth, Vec3 shift) const {
  Solid smaller = *this;
  smaller.center_ = center_ + shift;
  smaller.half_size_ = half_size_ - Vec3{depth, depth, depth};
  smaller.mesh_scale_ *= 1 - depth / thickness();
  return smaller;
}

void Solid::trim_to(const Solid& sphere) {
  if (type_ != mjGEOM_CAPSULE) {
    return;
  }
  const double radius = half_size_.x;
  const double half_length = half_size_.z - radius;
  const Vec3 outwards = std::copysign(1.0, dot(center_ - sphere.center_, axes_[2])) * axes_[2];
  const Vec3 start = center_ - half_length * outwards - sphere.center_;
  const double burial = sphere.thickness() - radius - std::sqrt(dot(start, start));
  if (burial > 0) {
    const double cut = std::min(burial + 0.75 * radius, 2 * half_length);
    center_ = center_ + cut / 2 * outwards;
    half_size_.z -= cut / 2;
  }
}

Vec3 Solid::support(Vec3 towards) const {
  const auto stretched = [&](Vec3 point) {
    return Vec3{half_size_.x * point.x, half_size_.y * point.y, half_size_.z * point.z};
  };
  const Vec3 corner{std::copysign(1.0, towards.x), std::copysign(1.0, towards.y),
                    std::copysign(1.0, towards.z)};
  switch (type_) {
    case mjGEOM_SPHERE:
    case mjGEOM_ELLIPSOID:
      return stretched(stretched(towards).unit());
    case mjGEOM_CAPSULE:
      return half_size_.x * towards + Vec3{0, 0, corner.z * (half_size_.z - half_size_.x)};
    case mjGEOM_CYLINDER:
      return stretched(Vec3{towards.x, towards.y, 0}.unit() + Vec3{0, 0, corner.z});
    case mjGEOM_MESH:
      return mesh_scale_ * farthest_vertex(vertices_, towards);
    default:
      return stretched(corner);
  }
}

std::vector<Vec3> Solid::outline(Vec3 sight) const {
  constexpr int sides = 48;
  const bool is_steep = std::abs(sight.unit().z) > 0.99;
  const Vec3 across = cross(sight, is_steep ? Vec3{0, 1, 0} : Vec3{0, 0, 1}).unit();
  const Vec3 upwards = cross(across, sight).unit();
  std::vector<Vec3> points;
  for (int side = 0; side < sides; ++side) {
    const double angle = 2 * std::numbers::pi * (side + 0.5) / sides;
    const Vec3 out = std::cos(angle) * across + std::sin(angle) * upwards;
    const Vec3 own = support({dot(out, axes_[0]), dot(out, axes_[1]), dot(out, axes_[2])});
    points.push_back(center_ + own.x * axes_[0] + own.y * axes_[1] + own.z * axes_[2]);
  }
  return points;
}

}  // namespace hone::mujoco
