#pragma once

#include <filesystem>
#include <memory>

#include "viz/paint/painter.hpp"

namespace hone {

// A file of frames, which replaces what was at its path only in `finish`.
class Movie {
 public:
  virtual ~Movie() = default;

  virtual void add(const Bitmap& frame) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<Movie> open_gif(const std::filesystem::path& path, Size size, double frame_rate);
// Throws InputError if ffmpeg is not installed.
std::unique_ptr<Movie> open_mp4(const std::filesystem::path& path, Size size, double frame_rate);

}  // namespace hone
