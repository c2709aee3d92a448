#include "cli/games/terminal_game.hpp"

#include <istream>
#include <ranges>

#include "core/base/text.hpp"
#include "core/games/board_picture.hpp"

namespace hone {
namespace {

const char* mark_of(int seat) {
  return seat == 0 ? "X" : "O";
}

void let_player_move(BoardStage& stage, std::ostream& out) {
  stage.propose(stage.think());
  const BoardStage::Decision& decision = *stage.proposal();
  std::vector<std::string> choices;
  const std::vector<RankedMove> ranked = ranked_moves(stage.spec(), decision);
  for (const RankedMove& move : ranked | std::views::take(3)) {
    choices.push_back(concat(move.name, " (", move.figure, ")"));
  }
  const std::string& name = stage.spec().seat_names.at(decision.seat);
  const std::string mark = mark_of(decision.seat);
  out << name << (name == mark ? "" : concat(" (", mark, ")")) << " plays "
      << stage.spec().move_names[decision.move] << ". Its choices: " << join(choices, ", ") << '.';
  if (const std::optional<double> chance = winning_chance(&decision)) {
    out << " Its chance to win, with a draw as half: " << fixed(100 * *chance, 0) << "%.";
  }
  out << '\n';
  stage.play_proposal();
}

std::string legal_names(const BoardStage& stage) {
  std::vector<std::string> names;
  for (const int move : stage.legal_moves()) {
    names.push_back(stage.spec().move_names[move]);
  }
  return join(names, " ");
}

void show_position(const BoardStage& stage, std::ostream& out) {
  out << '\n' << board_text(stage.game().board(), stage.last_cell()) << '\n' << stage.status();
  if (stage.awaits_person()) {
    out << " as " << mark_of(stage.game().to_move()) << ": " << legal_names(stage);
  }
  out << '\n';
}

// Returns what is wrong with `word`, or nothing once it has been done.
std::string obey(BoardStage& stage, const std::string& word) {
  if (word == "undo") {
    return stage.undo() ? "" : "There is no move of yours to take back.";
  }
  if (word == "swap") {
    stage.swap_seats();
    return "";
  }
  if (word == "new") {
    stage.next_game();
    return "";
  }
  if (is_over(stage.game())) {
    return "The game is over; type new, undo or quit.";
  }
  const std::optional<int> move = leading_move(stage.spec(), word);
  const bool is_move = move && stage.spec().move_names[*move].size() == word.size();
  if (is_move && stage.play(*move)) {
    return "";
  }
  return concat(quote(word), is_move ? " is illegal here" : " is not a move", "; choose from ",
                legal_names(stage), ".");
}

}  // namespace

void play_in_terminal(BoardStage& stage, std::istream& in, std::ostream& out) {
  const BoardStage::Side& opponent = stage.side_in(stage.side_in(0).player ? 0 : 1);
  out << stage.title() << " against " << opponent.name
      << ". Type a move, or undo, swap (to change sides), new or quit.\n";
  std::string problem;
  while (true) {
    while (stage.awaits_player()) {
      let_player_move(stage, out);
    }
    if (problem.empty()) {
      show_position(stage, out);
    } else {
      out << problem << '\n';
    }
    std::string line;
    out << "> " << std::flush;
    if (!std::getline(in, line) || lower_case(trim(line)) == "quit") {
      out << '\n';
      return;
    }
    problem = trim(line).empty() ? "" : obey(stage, lower_case(trim(line)));
  }
}

}  // namespace hone
