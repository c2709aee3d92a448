#include "viz/paint/layers.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/overloaded.hpp"
#include "core/draw/shapes.hpp"

namespace hone {
namespace {

Rect overlap(const Rect& a, const Rect& b) {
  const double x = std::max(a.x, b.x);
  const double y = std::max(a.y, b.y);
  return {x, y, std::max(0.0, std::min(a.x + a.width, b.x + b.width) - x),
          std::max(0.0, std::min(a.y + a.height, b.y + b.height) - y)};
}

// From a scene's units to pixels.
class Projection {
 public:
  Projection(const Rect& view, const Rect& area)
      : scale_(std::min(area.width / view.width, area.height / view.height)),
        origin_{area.x + area.width / 2 - scale_ * (view.x + view.width / 2),
                area.y + area.height / 2 + scale_ * (view.y + view.height / 2)} {}

  double operator()(double length) const { return scale_ * length; }
  Point operator()(Point point) const { return origin_ + scale_ * Point{point.x, -point.y}; }
  Rect operator()(const Rect& rect) const {
    const Point corner = (*this)(Point{rect.x, rect.y + rect.height});
    return {corner.x, corner.y, scale_ * rect.width, scale_ * rect.height};
  }
  std::vector<Point> operator()(std::vector<Point> points) const {
    std::ranges::transform(points, points.begin(), *this);
    return points;
  }

 private:
  double scale_;
  Point origin_;
};

// Whether anything within `margin` of the points can show.
bool may_show(const std::vector<Point>& points, double margin, const Rect& clip) {
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  for (const Point point : points) {
    if (!std::isfinite(point.x + point.y + margin)) {
      return false;
    }
    low = {std::min(low.x, point.x), std::min(low.y, point.y)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y)};
  }
  return high.x + margin >= clip.x && low.x - margin <= clip.x + clip.width &&
         high.y + margin >= clip.y && low.y - margin <= clip.y + clip.height;
}

void add_layers(const Scene& scene, const Rect& area, const Rect& outer_clip,
                std::vector<ClippedShapes>& layers) {
  if (scene.view.width <= 0 || scene.view.height <= 0 ||
      !std::isfinite(scene.view.x + scene.view.y + scene.view.width + scene.view.height)) {
    return;
  }
  const Projection project(scene.view, area);
  const Rect clip = overlap(project(scene.view), outer_clip);
  layers.push_back({overlap(area, outer_clip), {Polygon{corners(area), scene.background}}});
  layers.push_back({clip});
  const auto add = [&](const std::vector<Point>& extent, double margin, auto shape) {
    if (may_show(extent, margin, clip)) {
      layers.back().shapes.emplace_back(std::move(shape));
    }
  };
  const auto convert =
      Overloaded{[&](const Polygon& polygon) {
                   const std::vector<Point> points = project(polygon.points);
                   add(points, 0, Polygon{points, polygon.color});
                 },
                 [&](const Line& line) {
                   const std::vector<Point> points = project(line.points);
                   add(points, project(line.width),
                       Line{points, line.color, project(line.width), line.closed});
                 },
                 [&](const Disc& disc) {
                   const Disc placed{project(disc.center), project(disc.radius), disc.color};
                   add({placed.center}, placed.radius, placed);
                 },
                 [&](Text text) {
                   text.anchor = project(text.anchor);
                   text.size = project(text.size);
                   add({text.anchor}, text.size * static_cast<double>(text.text.size()), text);
                 },
                 [&](const Inset& inset) {
                   if (inset.scene) {
                     add_layers(*inset.scene, project(inset.area), clip, layers);
                     layers.push_back({clip});
                   }
                 },
                 [&](auto gradient_or_image) {
                   gradient_or_image.area = project(gradient_or_image.area);
                   add(corners(gradient_or_image.area), 0, gradient_or_image);
                 }};
  for (const Shape& shape : scene.shapes) {
    std::visit(convert, shape);
  }
}

}  // namespace

std::vector<ClippedShapes> flatten(const Scene& scene, Size size) {
  const Rect whole{0, 0, 1.0 * size.width, 1.0 * size.height};
  std::vector<ClippedShapes> layers;
  add_layers(scene, whole, whole, layers);
  return layers;
}

}  // namespace hone
