#include "viz/window/key_strip.hpp"

#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"
#include "viz/paint/text_layout.hpp"
#include "viz/stage/panel.hpp"

namespace hone {

Scene with_keys(const Scene& content, const std::vector<KeyHint>& keys, const std::string& notice) {
  constexpr double size = 13;
  constexpr double row_height = 28;
  Scene scene;
  scene.background = palette::night;
  Point at{18, -29};  // the strip grows downwards from 0
  for (const auto& [key, meaning] : keys) {
    const double cap = text_width(key, size, true) + 14;
    const double width = cap + 7 + text_width(meaning, size);
    if (at.x + width > stage_width - 18) {
      at = {18, at.y - row_height};
    }
    scene.add(Polygon{rounded_corners({at.x, at.y - 6, cap, 22}, 5), palette::far_hills});
    scene.add(Text{key, at + Point{7, 0}, size, palette::cream, Align::left, true});
    scene.add(Text{meaning, at + Point{cap + 7, 0}, size, palette::mist});
    at.x += width + 20;
  }
  const double strip = 19 - at.y;
  scene.view = {0, -strip, stage_width, stage_height + strip};
  scene.add(Inset{content.view, std::make_shared<Scene>(content)});
  if (!notice.empty()) {
    const Rect pill{18, stage_height - 50, text_width(notice, 15) + 28, 32};
    scene.add(Polygon{rounded_corners(pill, 16), palette::night.faded(0.85)});
    scene.add(Text{notice, {pill.x + 14, pill.y + 10.5}, 15, palette::cream});
  }
  return scene;
}

}  // namespace hone
