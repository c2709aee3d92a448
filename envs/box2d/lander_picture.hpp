#pragma once

#include <array>
#include <vector>

#include "core/draw/shapes.hpp"

namespace hone {

// What the lander's engines did in one step.
struct Burn {
  Pose hull;
  Point velocity;   // m/s
  double main = 0;  // from 0 to 1
  double side = 0;  // from -1 to 1; positive pushes the lander to its right
};

// The lander's drawing. Exhaust is worked out from the last burns, and is no part of the physics.
struct LanderPicture {
  static constexpr int remembered = 32;

  std::vector<Point> terrain;
  std::array<Point, 2> pad{};
  std::array<Burn, remembered> burns{};  // step n is at n % remembered
  int steps = 0;

  struct Leg {
    Pose pose;
    bool is_down = false;
  };
  void draw(Scene& scene, const Pose& hull, const std::array<Leg, 2>& legs) const;
};

}  // namespace hone
