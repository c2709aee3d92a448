// Cairo's own SVG turns text into outlines, so charts are written here instead.

#include <array>
#include <numbers>
#include <stdexcept>

#include "core/base/overloaded.hpp"
#include "core/base/text.hpp"
#include "viz/paint/painter.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

std::string attribute(std::string_view name, double value) {
  return concat(" ", name, "=\"", fixed(value, 2), "\"");
}

// `role` is "fill" or "stroke".
std::string paint_with(std::string_view role, Color color) {
  const std::string opacity = attribute(concat(role, "-opacity"), color.alpha / 255.0);
  return concat(" ", role, "=\"rgb(", +color.red, ",", +color.green, ",", +color.blue, ")\"",
                color.alpha == 255 ? "" : opacity);
}

std::string point_list(const std::vector<Point>& points) {
  std::string list;
  for (const Point point : points) {
    list += fixed(point.x, 2) + ',' + fixed(point.y, 2) + ' ';
  }
  return concat(" points=\"", trim(list), "\"");
}

std::string escape_markup(const std::string& text) {
  constexpr std::string_view special = "<>&";
  constexpr std::array entities{"&lt;", "&gt;", "&amp;"};
  std::string escaped;
  for (const char letter : printable(text)) {
    const std::size_t index = special.find(letter);
    escaped += index < entities.size() ? entities.at(index) : std::string(1, letter);
  }
  return escaped;
}

std::string text_element(const Text& text) {
  constexpr std::array anchors{"start", "middle", "end"};
  const std::string turn =
      concat(" transform=\"rotate(", fixed(-text.angle * 180 / std::numbers::pi, 2), " ",
             fixed(text.anchor.x, 2), " ", fixed(text.anchor.y, 2), ")\"");
  return concat("<text", attribute("x", text.anchor.x), attribute("y", text.anchor.y),
                attribute("font-size", text.size), " text-anchor=\"",
                anchors.at(static_cast<int>(text.align)), "\"", paint_with("fill", text.color),
                text.bold ? " font-weight=\"bold\"" : "", text.angle == 0 ? "" : turn, ">",
                escape_markup(text.text), "</text>");
}

std::string element_of(const Shape& shape) {
  const auto write = Overloaded{
      [](const Polygon& polygon) {
        return concat("<polygon", point_list(polygon.points), paint_with("fill", polygon.color),
                      "/>");
      },
      [](const Line& line) {
        return concat(line.closed ? "<polygon" : "<polyline", point_list(line.points),
                      " fill=\"none\"", paint_with("stroke", line.color),
                      attribute("stroke-width", line.width), "/>");
      },
      [](const Disc& disc) {
        return concat("<circle", attribute("cx", disc.center.x), attribute("cy", disc.center.y),
                      attribute("r", disc.radius), paint_with("fill", disc.color), "/>");
      },
      [](const Text& text) { return text_element(text); },
      [](const auto&) -> std::string {
        throw std::logic_error("SVG is for charts, which have no gradients or images");
      }};
  return std::visit(write, shape);
}

}  // namespace

std::string to_svg(const Scene& scene, Size size) {
  std::string svg =
      concat(R"(<?xml version="1.0" encoding="UTF-8"?>)", "\n",
             R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", size.width, R"(" height=")",
             size.height, R"(" viewBox="0 0 )", size.width, " ", size.height, R"(" font-family=")",
             font_families, R"(" stroke-linecap="round" stroke-linejoin="round">)", "\n");
  int number = 0;
  for (const auto& [clip, shapes] : flatten(scene, size)) {
    svg += concat("<clipPath id=\"clip", ++number, "\"><rect", attribute("x", clip.x),
                  attribute("y", clip.y), attribute("width", clip.width),
                  attribute("height", clip.height), "/></clipPath>\n<g clip-path=\"url(#clip",
                  number, ")\">\n");
    for (const Shape& shape : shapes) {
      svg += element_of(shape) + '\n';
    }
    svg += "</g>\n";
  }
  return svg + "</svg>\n";
}

}  // namespace hone
