#pragma once

// What surrounds an environment's picture. All lengths are pixels of a view 1280 wide.

#include <string>
#include <vector>

#include "viz/stage/stage.hpp"

namespace hone {

inline constexpr double stage_width = 1280;
inline constexpr double stage_height = 672;
inline constexpr Rect picture_area{0, 0, 1.5 * stage_height, stage_height};
inline constexpr double panel_left = picture_area.width + 22;
inline constexpr double panel_width = stage_width - panel_left - 22;
// The title's baseline.
inline constexpr double panel_top = stage_height - 40;

// `picture` beside a panel that has only its title so far.
Scene beside_panel(Scene picture, const std::string& title);
// The picture, with a panel beside it for the return and for what the agent thinks.
Scene draw_stage(const Stage& stage);

struct BarRow {
  std::string name;
  std::string figure;
  // Along the track, from 0 to 1.
  double from = 0;
  double to = 0;
  bool chosen = false;
};

struct BarList {
  std::string heading;
  std::vector<BarRow> rows;
};

// Fills `area` from its top down, with the longest bars if not all fit. Returns the height taken.
double add_bars(Scene& scene, BarList bars, const Rect& area);
// The same with the action probabilities, the action values or the actions.
double add_preferences(Scene& scene, const Stage& stage, const Rect& area);
// A small heading with its baseline at `at`.
void add_heading(Scene& scene, const std::string& text, Point at);
void add_bar(Scene& scene, const Rect& track, double from, double to, Color color);

}  // namespace hone
