#include <cairo-pdf.h>
#include <cairo.h>

#include <cmath>
#include <memory>
#include <numbers>
#include <stdexcept>

#include "core/draw/palette.hpp"
#include "viz/paint/painter.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;

void check_status(cairo_status_t status) {
  if (status != CAIRO_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cannot draw: ") + cairo_status_to_string(status));
  }
}

cairo_status_t append_bytes(void* target, const unsigned char* bytes, unsigned count) {
  static_cast<std::string*>(target)->append(bytes, bytes + count);
  return CAIRO_STATUS_SUCCESS;
}

Surface surface_over(std::vector<std::uint32_t>& pixels, Size size) {
  return {cairo_image_surface_create_for_data(reinterpret_cast<unsigned char*>(pixels.data()),
                                              CAIRO_FORMAT_ARGB32, size.width, size.height,
                                              4 * size.width),
          cairo_surface_destroy};
}

class CairoPainter {
 public:
  explicit CairoPainter(const Surface& surface)
      : owner_(cairo_create(surface.get()), cairo_destroy), cairo_(owner_.get()) {
    cairo_set_line_cap(cairo_, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cairo_, CAIRO_LINE_JOIN_ROUND);
  }

  void paint(const Scene& scene, Size size) {
    for (const auto& [clip, shapes] : flatten(scene, size)) {
      // A clip on whole pixels needs no mask, which makes every shape much faster.
      const Point corner{std::round(clip.x), std::round(clip.y)};
      cairo_reset_clip(cairo_);
      cairo_rectangle(cairo_, corner.x, corner.y, std::round(clip.x + clip.width) - corner.x,
                      std::round(clip.y + clip.height) - corner.y);
      cairo_clip(cairo_);
      for (const Shape& shape : shapes) {
        std::visit(*this, shape);
      }
    }
    check_status(cairo_status(cairo_));
  }

  void operator()(const Polygon& polygon) {
    trace(polygon.points, polygon.color);
    cairo_fill(cairo_);
  }

  void operator()(const Line& line) {
    trace(line.points, line.color);
    if (line.closed) {
      cairo_close_path(cairo_);
    }
    cairo_set_line_width(cairo_, line.width);
    cairo_stroke(cairo_);
  }

  void operator()(const Disc& disc) {
    use(disc.color);
    cairo_arc(cairo_, disc.center.x, disc.center.y, disc.radius, 0, 2 * std::numbers::pi);
    cairo_fill(cairo_);
  }

  // One column of colours, stretched: several times as fast as Cairo's own gradient.
  void operator()(const Gradient& gradient) {
    constexpr int shades = 256;
    Image column{gradient.area, 1, shades};
    for (int row = 0; row < shades; ++row) {
      column.pixels.push_back(palette::mix(gradient.top, gradient.bottom, row / (shades - 1.0)));
    }
    (*this)(column);
  }

  void operator()(const Text& text) {
    use(text.color);
    show_text(cairo_, text);
  }

  void operator()(const Image& image) {
    if (image.width <= 0 || image.height <= 0 || image.area.width <= 0 || image.area.height <= 0 ||
        image.pixels.size() != static_cast<std::size_t>(image.width) * image.height) {
      return;
    }
    std::vector<std::uint32_t> pixels;
    for (const auto [red, green, blue, alpha] : image.pixels) {
      const auto weighted = [opacity = alpha](std::uint32_t value) {
        return value * opacity / 255;
      };
      pixels.push_back(weighted(255) << 24U | weighted(red) << 16U | weighted(green) << 8U |
                       weighted(blue));
    }
    const Surface source = surface_over(pixels, {image.width, image.height});
    cairo_save(cairo_);
    cairo_translate(cairo_, image.area.x, image.area.y);
    cairo_scale(cairo_, image.area.width / image.width, image.area.height / image.height);
    cairo_set_source_surface(cairo_, source.get(), 0, 0);
    cairo_pattern_set_filter(cairo_get_source(cairo_), CAIRO_FILTER_NEAREST);
    cairo_pattern_set_extend(cairo_get_source(cairo_), CAIRO_EXTEND_PAD);
    cairo_rectangle(cairo_, 0, 0, image.width, image.height);
    cairo_fill(cairo_);
    cairo_restore(cairo_);
    cairo_surface_finish(source.get());  // lets go of `pixels`
  }

  void operator()(const Inset& /*resolved by flatten*/) {}

 private:
  void use(Color color) {
    cairo_set_source_rgba(cairo_, color.red / 255.0, color.green / 255.0, color.blue / 255.0,
                          color.alpha / 255.0);
  }

  void trace(const std::vector<Point>& points, Color color) {
    use(color);
    for (const Point point : points) {
      cairo_line_to(cairo_, point.x, point.y);
    }
  }

  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> owner_;
  cairo_t* cairo_;
};

}  // namespace

void rasterize(const Scene& scene, Size size, Bitmap& bitmap) {
  bitmap.size = size;
  bitmap.pixels.assign(static_cast<std::size_t>(size.width) * size.height, 0xff000000);
  CairoPainter(surface_over(bitmap.pixels, size)).paint(scene, size);
}

std::string to_png(const Scene& scene, Size size) {
  Bitmap bitmap;
  rasterize(scene, size, bitmap);
  std::string bytes;
  check_status(cairo_surface_write_to_png_stream(surface_over(bitmap.pixels, size).get(),
                                                 append_bytes, &bytes));
  return bytes;
}

std::string to_pdf(const Scene& scene, Size size) {
  std::string bytes;
  const Surface page(
      cairo_pdf_surface_create_for_stream(append_bytes, &bytes, size.width, size.height),
      cairo_surface_destroy);
  CairoPainter(page).paint(scene, size);
  cairo_surface_finish(page.get());
  check_status(cairo_surface_status(page.get()));
  return bytes;
}

}  // namespace hone
