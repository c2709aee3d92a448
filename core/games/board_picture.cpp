#include "core/games/board_picture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/text.hpp"
#include "core/draw/palette.hpp"
#include "core/draw/shapes.hpp"

namespace hone {
namespace {

using Look = Board::Look;

// Where discs drop, a move is a column's number. Elsewhere it is a letter and a row's number.
std::string column_name(const Board& board, int column) {
  return board.look == Look::frame ? concat(column + 1) : concat(static_cast<char>('a' + column));
}

void add_cells(Scene& scene, const Board& board) {
  constexpr Color blue = Color::hex(0x2f55b5);
  constexpr Color green = Color::hex(0x2a7d62);
  const Rect rim{-0.1, -0.1, board.columns + 0.2, board.rows + 0.2};
  if (board.look != Look::marks) {
    const Color dark_green = palette::mix(green, palette::night, 0.5);
    scene.add(Polygon{rounded_corners(rim, 0.2), board.look == Look::frame ? blue : dark_green});
  }
  for (int cell = 0; cell < std::ssize(board.stones); ++cell) {
    const Point center = center_of(board, cell);
    if (board.look == Look::frame) {
      scene.add(Disc{center, 0.42, palette::night});
    } else {
      scene.add(Polygon{rounded_corners({center.x - 0.475, center.y - 0.475, 0.95, 0.95}, 0.07),
                        board.look == Look::felt ? green : palette::near_hills});
    }
  }
}

void add_coordinates(Scene& scene, const Board& board) {
  const double size = 0.034 * scene.view.height;
  const auto label = [&](const std::string& text, Point at) {
    scene.add(Text{text, at, size, palette::mist, Align::center});
  };
  for (int column = 0; column < board.columns; ++column) {
    label(column_name(board, column), {column + 0.5, -0.1 - 1.2 * size});
  }
  for (int row = 0; row < board.rows && board.look != Look::frame; ++row) {
    label(concat(row + 1), {-0.1 - size, board.rows - row - 0.5 - 0.35 * size});
  }
}

}  // namespace

void draw_board(Scene& scene, const Board& board, int last) {
  const double height = 1.2 * std::max(board.rows + 0.2, (board.columns + 0.2) / 1.5);
  scene.view = {board.columns / 2.0 - 0.75 * height, board.rows / 2.0 - 0.51 * height, 1.5 * height,
                height};
  scene.background = palette::night;
  add_cells(scene, board);
  add_coordinates(scene, board);
  for (int cell = 0; cell < std::ssize(board.stones); ++cell) {
    if (board.stones[cell] != Board::none) {
      add_stone(scene, board.look, board.stones[cell], center_of(board, cell), 1);
    }
  }
  for (const int cell : board.winning_line) {
    const Point center = center_of(board, cell);
    scene.add(board.look == Look::marks
                  ? Line{rounded_corners({center.x - 0.44, center.y - 0.44, 0.88, 0.88}, 0.06),
                         palette::gold, 0.05, true}
                  : Line{arc(center, 0.42, 0, 2 * std::numbers::pi), palette::cream, 0.09, true});
  }
  if (last == Board::none) {
    return;
  }
  const Point center = center_of(board, last);
  if (board.look == Look::marks) {
    scene.add(Line{rounded_corners({center.x - 0.46, center.y - 0.46, 0.92, 0.92}, 0.06),
                   palette::cream, 0.02, true});
  } else {
    scene.add(Disc{center, 0.1, board.look == Look::felt ? palette::orange : palette::night});
  }
}

void add_stone(Scene& scene, Look look, int seat, Point center, double size, double opacity) {
  if (look != Look::marks) {
    const std::array colors = look == Look::frame
                                  ? std::array{Color::hex(0xf0505f), palette::gold}
                                  : std::array{Color::hex(0x0a0d14), palette::cream};
    scene.add(Disc{center, 0.39 * size, colors[seat].faded(opacity)});
    scene.add(Line{arc(center, 0.29 * size, 0, 2 * std::numbers::pi),
                   palette::steel.faded(0.3 * opacity), 0.03 * size});
  } else if (seat == 0) {
    for (const Point arm : {size * Point{0.23, 0.23}, size * Point{0.23, -0.23}}) {
      scene.add(Line{{center - arm, center + arm}, palette::orange.faded(opacity), 0.11 * size});
    }
  } else {
    scene.add(Line{arc(center, 0.26 * size, 0, 2 * std::numbers::pi), palette::teal.faded(opacity),
                   0.11 * size, true});
  }
}

Point center_of(const Board& board, int cell) {
  const int row = cell / board.columns;
  return {cell % board.columns + 0.5, board.rows - row - 0.5};
}

int move_at(const Board& board, Point point) {
  const bool inside =
      point.x >= 0 && point.x < board.columns && point.y >= 0 && point.y < board.rows;
  for (int move = 0; inside && move < std::ssize(board.targets); ++move) {
    if (board.targets[move] != Board::none) {
      const Point offset = point - center_of(board, board.targets[move]);
      if (std::abs(offset.x) <= 0.5 && (board.look == Look::frame || std::abs(offset.y) <= 0.5)) {
        return move;
      }
    }
  }
  return Board::none;
}

int last_cell(const Game& start, std::span<const int> moves) {
  if (moves.empty()) {
    return Board::none;
  }
  const std::unique_ptr<Game> before = start.clone();
  for (const int move : moves.first(moves.size() - 1)) {
    before->play(move);
  }
  return before->board().targets[moves.back()];
}

std::string board_text(const Board& board, int last) {
  std::string text = "   ";
  for (int column = 0; column < board.columns; ++column) {
    text += concat(" ", column_name(board, column), " ");
  }
  for (int cell = 0; cell < std::ssize(board.stones); ++cell) {
    if (cell % board.columns == 0) {
      const int row = cell / board.columns + 1;
      text += board.look == Look::frame ? "\n   " : concat(row < 10 ? "\n " : "\n", row, " ");
    }
    const char stone = std::string_view(".XO")[board.stones[cell] + 1];
    const std::string_view marks = std::ranges::count(board.winning_line, cell) > 0 ? "()" : "  ";
    text += cell == last ? concat("[", stone, "]") : concat(marks[0], stone, marks[1]);
  }
  return text + '\n';
}

}  // namespace hone
