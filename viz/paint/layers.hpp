#pragma once

#include <hone/core/scene.hpp>
#include <vector>

namespace hone {

struct Size {
  int width = 0;
  int height = 0;
};

// Shapes in pixels, with y pointing down: a rectangle's corner is now its upper left.
struct ClippedShapes {
  Rect clip;
  std::vector<Shape> shapes;  // never an inset
};

// Fits `scene` into a picture with its proportions kept, and resolves its insets. Shapes that are
// out of sight or not finite are left out.
std::vector<ClippedShapes> flatten(const Scene& scene, Size size);

}  // namespace hone
