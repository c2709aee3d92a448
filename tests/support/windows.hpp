#pragma once

#include <utility>

#include "viz/paint/layers.hpp"
#include "viz/window/window.hpp"

namespace hone::test {

inline std::string all_text(const Scene& scene) {
  std::string text;
  for (const ClippedShapes& layer : flatten(scene, {1280, 720})) {
    for (const Shape& shape : layer.shapes) {
      text += std::holds_alternative<Text>(shape) ? std::get<Text>(shape).text + '|' : "";
    }
  }
  return text;
}

struct FakeWindow final : Window {
  bool is_open() const override { return true; }
  std::vector<KeyEvent> poll() override { return std::exchange(keys, {}); }
  Pointer pointer() const override { return mouse; }
  void show(const Scene& scene) override { text = all_text(scene); }
  void set_title(const std::string& /*title*/) override {}
  void toggle_full_screen() override {}

  std::vector<KeyEvent> keys;
  Pointer mouse;
  std::string text;
};

}  // namespace hone::test
