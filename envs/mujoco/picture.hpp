#pragma once

#include <hone/core/scene.hpp>
#include <string_view>
#include <vector>

#include "envs/mujoco/simulation.hpp"

namespace hone::mujoco {

// How a task is shown. Lengths are in metres, and angles in degrees as `Camera` takes them.
struct Staging {
  // The colour of each body with that text in its name.
  struct Accent {
    std::string_view name;
    Color color;
  };

  double width = 4;   // of the view, at the robot
  double height = 0;  // of the point that the camera looks at
  double azimuth = 0;
  double elevation = 7;
  double floor = 0;  // its height
  double tile = 1;   // the side of the floor's squares
  // Whether the camera goes along with the robot's centre of mass, past marks of distance.
  bool follows = true;
  std::vector<Accent> accents;
};

// The sky, a tiled floor, and the model's geoms with their shadows.
void draw_simulation(Scene& scene, const Simulation& simulation, const Staging& staging);

}  // namespace hone::mujoco
