#pragma once

// The pieces that give every environment the same look.

#include <hone/core/scene.hpp>
#include <vector>

#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"

namespace hone::scenery {

// Sets a view of proportions 3:2, and fills it with a night sky.
void add_sky(Scene& scene, Point lower_left, double width);
// Two ranges of hills above `base`. They drift slowly as the view moves.
void add_hills(Scene& scene, double base);
// Solid ground from `surface`, which runs left to right, down to the bottom of the view.
void add_ground(Scene& scene, const std::vector<Point>& surface);
void add_flag(Scene& scene, Point foot, double height);
void add_joint(Scene& scene, Point center, double radius);
// A curved arrow for a torque from -1 (clockwise) to 1.
void add_torque(Scene& scene, Point center, double radius, double torque);
void add_dashes(Scene& scene, Point from, Point to, Color color);

// Sets a sky with a board in its middle, from (0, 0) to (columns, rows).
void frame_grid(Scene& scene, double columns, double rows);
// One cell of such a grid.
void add_tile(Scene& scene, Point lower_left, Color color);
// The agent, where it has no body of its own.
void add_token(Scene& scene, Point center, double radius);
void add_star(Scene& scene, Point center, double radius);

}  // namespace hone::scenery
