#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace hone {

struct Color {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 255;

  /// From 0xRRGGBB.
  static constexpr Color hex(std::uint32_t rgb) {
    return {static_cast<std::uint8_t>(rgb >> 16U), static_cast<std::uint8_t>(rgb >> 8U),
            static_cast<std::uint8_t>(rgb)};
  }
  /// This colour with its opacity scaled by a factor from 0 to 1.
  constexpr Color faded(double opacity) const {
    return {red, green, blue, static_cast<std::uint8_t>(alpha * opacity)};
  }
  bool operator==(const Color&) const = default;
};

/// A position in scene units. x points right and y points up.
struct Point {
  double x = 0;
  double y = 0;
};

/// A rectangle, given by its lower left corner and its size.
struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

class Scene;

/// A filled polygon. It may be concave, but its edges must not cross.
struct Polygon {
  std::vector<Point> points;
  Color color;
};

/// A stroked path with round joins and caps.
struct Line {
  std::vector<Point> points;
  Color color;
  double width = 1;
  bool closed = false;
};

struct Disc {
  Point center;
  double radius = 1;
  Color color;
};

/// A rectangle that blends from one colour at its bottom to another at its top.
struct Gradient {
  Rect area;
  Color bottom;
  Color top;
};

enum class Align : std::uint8_t { left, center, right };

/// One line of UTF-8 text. `anchor` lies on its baseline.
struct Text {
  std::string text;
  Point anchor;
  double size = 1;  ///< the height of an em
  Color color;
  Align align = Align::left;
  bool bold = false;
  double angle = 0;  ///< radians, anticlockwise
};

/// A grid of pixels, top row first, stretched over `area` without smoothing.
struct Image {
  Rect area;
  int width = 0;
  int height = 0;
  std::vector<Color> pixels;
};

/// Another scene, fitted into `area` with its proportions kept, and clipped to its own view.
struct Inset {
  Rect area;
  std::shared_ptr<const Scene> scene;
};

using Shape = std::variant<Polygon, Line, Disc, Gradient, Text, Image, Inset>;

/// A picture as a list of shapes, painted in order. All lengths are in the scene's own units.
class Scene {
 public:
  /// The part of the plane that is shown. Move it to follow something.
  Rect view{0, 0, 1, 1};
  Color background = Color::hex(0xffffff);
  std::vector<Shape> shapes;

  template <class Kind>
  void add(Kind shape) {
    shapes.emplace_back(std::move(shape));
  }
};

}  // namespace hone
