#include "viz/board/board_stage.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/games/board_picture.hpp"

namespace hone {

BoardStage::BoardStage(const Game& start, std::string title, std::array<Side, 2> sides,
                       std::uint64_t seed, int opening_moves)
    : start_(start.clone()),
      spec_(start.spec()),
      title_(std::move(title)),
      sides_(std::move(sides)),
      seed_(seed),
      opening_moves_(opening_moves),
      game_(start.clone()) {
  next_game();
}

void BoardStage::next_game() {
  Rng rng(derive_seed(
      seed_, {.purpose = Purpose::display, .episode = static_cast<std::uint64_t>(++game_number_)}));
  game_->assign(*start_);
  moves_.clear();
  thoughts_.clear();
  proposal_.reset();
  MoveLister(spec_).open_at_random(*game_, opening_moves_, rng, moves_);
}

void BoardStage::swap_seats() {
  first_side_ = 1 - first_side_;
  proposal_.reset();
  for (Decision& decision : thoughts_) {  // they were the other side's
    decision.insight.reset();
    decision.memory.clear();
  }
}

bool BoardStage::undo() {
  const auto latest = std::ranges::find_if(
      thoughts_ | std::views::reverse,
      [&](const Decision& past) { return !has_person() || !side_in(past.seat).player; });
  if (latest == thoughts_.rend()) {
    return false;
  }
  const std::size_t count = latest - thoughts_.rbegin() + 1;
  thoughts_.resize(thoughts_.size() - count);
  moves_.resize(moves_.size() - count);
  proposal_.reset();
  game_->assign(*start_);
  for (const int move : moves_) {
    game_->play(move);
  }
  return true;
}

bool BoardStage::play(int move) {
  const bool allowed = awaits_person() && std::ranges::count(legal_moves(), move) > 0;
  if (allowed) {
    make({game_->to_move(), move});
  }
  return allowed;
}

BoardStage::Decision BoardStage::think(const std::stop_token& stop) const {
  Decision decision{game_->to_move(), 0, legal_moves(), Insight()};
  for (const Decision& past : thoughts_) {
    decision.memory = past.seat == decision.seat ? past.memory : decision.memory;
  }
  Rng rng(derive_seed(seed_, {.purpose = Purpose::display,
                              .index = 1 + moves_.size(),
                              .episode = static_cast<std::uint64_t>(game_number_)}));
  decision.move = side_in(decision.seat)
                      .player->choose({*game_, rng, decision.memory, &*decision.insight, stop});
  return decision;
}

void BoardStage::play_proposal() {
  make(*std::exchange(proposal_, std::nullopt));
}

void BoardStage::make(Decision decision) {
  game_->play(decision.move);
  moves_.push_back(decision.move);
  thoughts_.push_back(std::move(decision));
}

std::vector<int> BoardStage::legal_moves() const {
  std::vector<int> legal(spec_.moves());
  legal.resize(is_over(*game_) ? 0 : game_->legal_moves(legal));
  return legal;
}

int BoardStage::last_cell() const {
  return hone::last_cell(*start_, moves_);
}

const BoardStage::Decision* BoardStage::latest_insight(std::optional<int> seat) const {
  const auto fits = [&](const Decision& decision) {
    return decision.insight && decision.seat == seat.value_or(decision.seat);
  };
  if (proposal_ && fits(*proposal_)) {
    return &*proposal_;
  }
  const auto found = std::ranges::find_if(thoughts_ | std::views::reverse, fits);
  return found == thoughts_.rend() ? nullptr : &*found;
}

std::string BoardStage::status() const {
  const GameResult result = game_->result();
  if (result == GameResult::undecided) {
    return awaits_person() ? "Your move" : spec_.seat_names.at(game_->to_move()) + " to move";
  }
  const int winner = payoff(result, 0) > 0 ? 0 : 1;
  if (result == GameResult::draw) {
    return "A draw";
  }
  return side_in(winner).player ? spec_.seat_names.at(winner) + " wins" : "You win";
}

std::vector<RankedMove> ranked_moves(const GameSpec& spec, const BoardStage::Decision& decision) {
  const bool valued = decision.insight->kind == Insight::Kind::action_values;
  std::vector<RankedMove> moves;
  moves.reserve(decision.legal.size());
  for (const int move : decision.legal) {
    const float preference = decision.insight->preferences[move];
    moves.push_back({spec.move_names[move], preference,
                     valued ? fixed(preference, 2) : fixed(100.0 * preference, 0) + "%", move});
  }
  std::ranges::stable_sort(moves, std::greater(), &RankedMove::preference);
  return moves;
}

std::optional<double> winning_chance(const BoardStage::Decision* decision) {
  if (decision == nullptr || !decision->insight->value) {
    return std::nullopt;
  }
  return std::clamp((1.0 + *decision->insight->value) / 2, 0.0, 1.0);
}

}  // namespace hone
