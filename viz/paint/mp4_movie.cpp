#include <stdexcept>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "core/os/os_process.hpp"
#include "viz/paint/movie.hpp"

namespace hone {
namespace {

class Mp4Movie final : public Movie {
 public:
  Mp4Movie(const std::filesystem::path& path, Size size, double frame_rate)
      : path_(path), partial_(os::temporary_for(path)), ffmpeg_(command(size, frame_rate)) {}
  Mp4Movie(const Mp4Movie&) = delete;
  Mp4Movie& operator=(const Mp4Movie&) = delete;

  ~Mp4Movie() override {
    ffmpeg_.finish();
    std::error_code ignored;
    std::filesystem::remove(partial_, ignored);
  }

  void add(const Bitmap& frame) override {
    check(ffmpeg_.write(as_chars(std::span(frame.pixels))) == os::Process::Transfer::done);
  }

  void finish() override {
    check(ffmpeg_.finish().empty());
    std::filesystem::rename(partial_, path_);
  }

 private:
  // Players expect yuv420p, which needs even sides. "file:" keeps any name from being read as an
  // option or a protocol.
  std::vector<std::string> command(Size size, double frame_rate) const {
    const std::string words = concat(
        "ffmpeg -loglevel error -y -f rawvideo -pixel_format bgra -video_size ", size.width, "x",
        size.height, " -framerate ", shortest(frame_rate),
        " -i - -vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -movflags +faststart -f mp4");
    const std::vector<std::string_view> parts = split(words, ' ');
    std::vector<std::string> arguments(parts.begin(), parts.end());
    arguments.push_back("file:" + partial_.string());
    return arguments;
  }

  void check(bool succeeded) const {
    if (!succeeded) {
      throw std::runtime_error("ffmpeg could not write " + quote(path_.string()));
    }
  }

  std::filesystem::path path_;
  std::filesystem::path partial_;
  os::Process ffmpeg_;
};

}  // namespace

std::unique_ptr<Movie> open_mp4(const std::filesystem::path& path, Size size, double frame_rate) {
  return std::make_unique<Mp4Movie>(path, size, frame_rate);
}

}  // namespace hone
