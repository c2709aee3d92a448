// Each frame holds only the pixels that changed, with a palette of its own for just those.

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "core/os/os.hpp"
#include "viz/paint/movie.hpp"
#include "viz/paint/quantize.hpp"

namespace hone {
namespace {

class GifMovie final : public Movie {
 public:
  GifMovie(std::filesystem::path path, Size size, double frame_rate)
      : path_(std::move(path)),
        frame_rate_(frame_rate),
        previous_(static_cast<std::size_t>(size.width) * size.height, 0),
        file_(EGifOpen(&bytes_, append, nullptr)) {
    check(file_ ? GIF_OK : GIF_ERROR);
    EGifSetGifVersion(file_.get(), true);
    check(EGifPutScreenDesc(file_.get(), size.width, size.height, 8, 0, nullptr));
    constexpr std::string_view looping = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file_.get(), looping.size(), looping.data()));
    check(EGifPutExtensionBlock(file_.get(), for_ever.size(), for_ever.data()));
    check(EGifPutExtensionTrailer(file_.get()));
  }

  void add(const Bitmap& frame) override {
    std::unordered_map<std::uint32_t, int> counts;
    for (std::size_t i = 0; i < previous_.size(); ++i) {
      if (frame.pixels[i] != previous_[i]) {
        ++counts[frame.pixels[i]];
      }
    }
    const ReducedColors reduced = reduce_colors(counts, unchanged);
    std::vector<GifPixelType> indices(previous_.size(), unchanged);
    for (std::size_t i = 0; i < previous_.size(); ++i) {
      if (frame.pixels[i] != previous_[i]) {
        indices[i] = reduced.index_of.at(frame.pixels[i]);
      }
    }
    previous_ = frame.pixels;

    std::array<GifColorType, 256> colors{};
    std::ranges::transform(reduced.palette, colors.begin(), [](std::uint32_t rgb) {
      const Color color = Color::hex(rgb);
      return GifColorType{color.red, color.green, color.blue};
    });
    const ColorMapObject map{colors.size(), 8, false, colors.data()};
    put_timing();
    check(EGifPutImageDesc(file_.get(), 0, 0, frame.size.width, frame.size.height, false, &map));
    check(EGifPutLine(file_.get(), indices.data(), static_cast<int>(indices.size())));
  }

  void finish() override {
    file_.reset();
    os::replace_file(path_, bytes_);
  }

 private:
  static constexpr int unchanged = 255;  // the transparent index

  struct Closer {
    void operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }
  };

  static int append(GifFileType* file, const GifByteType* bytes, int count) {
    static_cast<std::string*>(file->UserData)->append(bytes, bytes + count);
    return count;
  }

  static void check(int status) {
    if (status == GIF_ERROR) {
      throw std::runtime_error("cannot encode the GIF");
    }
  }

  // Delays are whole hundredths of a second, so each is rounded to keep the total true.
  void put_timing() {
    const auto hundredths = [&] { return std::lround(100 * frames_ / frame_rate_); };
    const auto start = hundredths();
    ++frames_;
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false,
                                       static_cast<int>(hundredths() - start), unchanged};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  }

  std::filesystem::path path_;
  double frame_rate_;
  int frames_ = 0;
  std::vector<std::uint32_t> previous_;
  std::string bytes_;
  std::unique_ptr<GifFileType, Closer> file_;
};

}  // namespace

std::unique_ptr<Movie> open_gif(const std::filesystem::path& path, Size size, double frame_rate) {
  return std::make_unique<GifMovie>(path, size, frame_rate);
}

}  // namespace hone
