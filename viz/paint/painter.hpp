#pragma once

// Scenes as pixels or as the bytes of a file. None of this needs a display.

#include <cstdint>
#include <string>
#include <vector>

#include "viz/paint/layers.hpp"

namespace hone {

struct Bitmap {
  Size size;
  // 0xAARRGGBB, top row first.
  std::vector<std::uint32_t> pixels;
};

// Reuses the memory of `bitmap`.
void rasterize(const Scene& scene, Size size, Bitmap& bitmap);

std::string to_png(const Scene& scene, Size size);
std::string to_pdf(const Scene& scene, Size size);
// Text stays text, so that it can be searched and edited.
std::string to_svg(const Scene& scene, Size size);

}  // namespace hone
