#include "viz/board/board_panel.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"
#include "core/games/board_picture.hpp"
#include "viz/paint/text_layout.hpp"

namespace hone {
namespace {

bool must_pass(const BoardStage& stage) {
  const std::vector<int> legal = stage.legal_moves();
  return legal.size() == 1 && stage.game().board().targets[legal[0]] == Board::none;
}

void add_legal_moves(Scene& scene, const BoardStage& stage, const Board& board, int hovered) {
  for (const int move : stage.legal_moves()) {
    if (board.targets[move] == Board::none) {
      continue;
    }
    const Point center = center_of(board, board.targets[move]);
    if (move == hovered) {
      add_stone(scene, board.look, stage.game().to_move(), center, 1, 0.5);
    } else {
      scene.add(Disc{center, 0.011 * scene.view.height, palette::cream.faded(0.45)});
    }
  }
}

void add_proposal(Scene& scene, const BoardStage& stage, const Board& board) {
  const double size = 0.026 * scene.view.height;
  for (const RankedMove& ranked : ranked_moves(stage.spec(), *stage.proposal())) {
    if (board.targets[ranked.move] == Board::none) {
      continue;
    }
    const Point center = center_of(board, board.targets[ranked.move]);
    const bool chosen = ranked.move == stage.proposal()->move;
    if (chosen) {
      add_stone(scene, board.look, stage.proposal()->seat, center, 1, 0.3);
    }
    scene.add(Text{ranked.figure, center - Point{0, 0.36 * size}, size,
                   palette::cream.faded(chosen ? 1 : 0.65), Align::center, chosen});
  }
}

// Returns the height that it took.
double add_side(Scene& scene, const BoardStage& stage, int seat, Point top_left) {
  const Board board = stage.game().board();
  const std::optional<double> chance = winning_chance(stage.latest_insight(seat));
  const Rect card{top_left.x - 8, top_left.y - 108, panel_width + 16, 108};
  const bool active = !is_over(stage.game()) && stage.game().to_move() == seat;
  scene.add(Polygon{rounded_corners(card, 8), active ? palette::far_hills : palette::near_hills});
  const auto at = [&](double x, double down) { return top_left + Point{x, -down}; };
  add_stone(scene, board.look, seat, at(17, 24), 34);
  scene.add(
      Text{stage.spec().seat_names.at(seat), at(42, 30), 17, palette::cream, Align::left, true});
  if (board.look == Board::Look::felt) {
    scene.add(Text{concat(std::ranges::count(board.stones, seat)), at(panel_width - 4, 30), 17,
                   palette::cream, Align::right, true});
  }
  scene.add(
      Text{fit_text(stage.side_in(seat).name, panel_width - 8, 13), at(4, 58), 13, palette::mist});
  if (chance) {
    scene.add(Text{"Chance to win (draw: ½)", at(4, 82), 13, palette::mist});
    scene.add(Text{fixed(100 * *chance, 0) + "%", at(panel_width - 4, 82), 14, palette::teal,
                   Align::right, true});
    add_bar(scene, {top_left.x + 4, top_left.y - 97, panel_width - 8, 7}, 0, *chance,
            palette::teal);
  }
  return card.height;
}

void add_ranking(Scene& scene, const BoardStage& stage, const Rect& area) {
  const BoardStage::Decision* decision = stage.latest_insight();
  if (decision == nullptr) {
    return;
  }
  const std::vector<RankedMove> moves = ranked_moves(stage.spec(), *decision);
  const bool valued = decision->insight->kind == Insight::Kind::action_values;
  BarList bars{stage.spec().seat_names.at(decision->seat) + (valued ? "'s values" : "'s choices")};
  for (const RankedMove& move : moves) {
    const double length =
        valued ? std::clamp((1.0 + move.preference) / 2, 0.0, 1.0) : move.preference;
    bars.rows.push_back({move.name, move.figure, 0, length, move.move == decision->move});
  }
  add_bars(scene, std::move(bars), area);
}

}  // namespace

Scene board_picture(const BoardStage& stage, int hovered) {
  const Board board = stage.game().board();
  Scene scene;
  draw_board(scene, board, stage.last_cell());
  if (stage.awaits_person()) {
    add_legal_moves(scene, stage, board, hovered);
  } else if (stage.proposal()) {
    add_proposal(scene, stage, board);
  }
  return scene;
}

Scene draw_board_stage(const BoardStage& stage, int hovered) {
  Scene scene = beside_panel(board_picture(stage, hovered), stage.title());
  double y = panel_top - 22;
  scene.add(Text{concat("game ", stage.game_number(), " · move ", stage.moves().size()),
                 {panel_left, y},
                 13.5,
                 palette::mist});
  y -= 34;
  const bool passing = stage.awaits_person() && must_pass(stage);
  scene.add(Text{passing ? "Click to pass" : stage.status(),
                 {panel_left, y},
                 19,
                 palette::gold,
                 Align::left,
                 true});
  y -= 18;
  for (const int seat : {0, 1}) {
    y -= add_side(scene, stage, seat, {panel_left, y}) + 10;
  }
  add_ranking(scene, stage, {panel_left, 20, panel_width, y - 28});
  return scene;
}

int move_under(const BoardStage& stage, Point point) {
  const std::vector<int> legal = stage.legal_moves();
  if (must_pass(stage)) {
    return legal[0];
  }
  const int move =
      move_at(stage.game().board(), point_in_view(board_picture(stage).view, picture_area, point));
  return std::ranges::count(legal, move) > 0 ? move : Board::none;
}

}  // namespace hone
