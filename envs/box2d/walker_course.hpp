#pragma once

#include <hone/core/random.hpp>
#include <vector>

#include "envs/box2d/world.hpp"

namespace hone {

// The ground that the walker crosses.
struct WalkerCourse {
  static constexpr double stride = 14 * physics::pixel;  // m between points of the surface
  static constexpr int points = 200;
  static constexpr int level_points = 20;  // at the start
  static constexpr double start_height = physics::view_height / 4;
  static constexpr double finish = (points - 10) * stride;

  std::vector<Point> surface;
  // Stumps, stairs and the walls of pits.
  std::vector<Rect> blocks;
};

// Draws a course with the distribution of Gymnasium's.
WalkerCourse make_walker_course(bool hardcore, Rng& rng);

}  // namespace hone
