#pragma once

// What surrounds an environment's picture. All lengths are pixels of a view 1280 wide.

#include <string>
#include <vector>

#include "viz/stage/stage.hpp"

namespace hone {

inline constexpr double stage_width = 1280;
inline constexpr double stage_height = 672;

// The picture, with a panel beside it for the return and for what the agent thinks.
Scene draw_stage(const Stage& stage);

// Bars for the action probabilities, the action values or the actions, from the top of `area` down.
// Returns the height that they took.
double add_preferences(Scene& scene, const Stage& stage, const Rect& area);
// A small heading with its baseline at `at`.
void add_heading(Scene& scene, const std::string& text, Point at);
void add_bar(Scene& scene, const Rect& track, double from, double to, Color color);

struct KeyHint {
  std::string key;
  std::string meaning;
};

// `content` above a strip that lists the keys, with `notice` laid over it where there is one.
Scene with_keys(const Scene& content, const std::vector<KeyHint>& keys, const std::string& notice);

}  // namespace hone
