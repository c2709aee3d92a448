#pragma once

#include <stop_token>

#include "core/games/moves.hpp"
#include "core/games/player.hpp"

namespace hone {

// A board game on show, between two sides of which one may be a person.
class BoardStage {
 public:
  struct Side {
    std::string name;
    // Null for a person.
    std::unique_ptr<Player> player;
  };

  // A move, with what its player made of the position.
  struct Decision {
    int seat = 0;
    int move = 0;
    std::vector<int> legal;
    std::optional<Insight> insight;
    // The player's, after the move.
    std::vector<float> memory;
  };

  // The first side starts in the first seat. Each game opens with `opening_moves` random moves.
  BoardStage(const Game& start, std::string title, std::array<Side, 2> sides, std::uint64_t seed,
             int opening_moves = 0);

  void next_game();
  void swap_seats();
  // Takes back moves until it is a person's turn again, or one move where no person plays. False if
  // there is none to take back.
  bool undo();
  // A person's move. False if it is not legal.
  bool play(int move);

  // Asks the player whose turn it is. It may run on another thread beside the other const methods.
  Decision think(const std::stop_token& stop = {}) const;
  // Shows a decision, and `play_proposal` then makes its move.
  void propose(Decision decision) { proposal_ = std::move(decision); }
  void play_proposal();

  const std::string& title() const { return title_; }
  const GameSpec& spec() const { return spec_; }
  const Game& game() const { return *game_; }
  const Side& side_in(int seat) const { return sides_.at(seat ^ first_side_); }
  bool has_person() const { return !sides_[0].player || !sides_[1].player; }
  bool awaits_person() const { return !is_over(*game_) && !side_in(game_->to_move()).player; }
  bool awaits_player() const { return !is_over(*game_) && !awaits_person(); }
  std::vector<int> legal_moves() const;
  int game_number() const { return game_number_; }
  const std::vector<int>& moves() const { return moves_; }
  int last_cell() const;
  const std::optional<Decision>& proposal() const { return proposal_; }
  // The latest decision with an insight, of one seat or of either. Null if there is none.
  const Decision* latest_insight(std::optional<int> seat = std::nullopt) const;
  // Such as "Red to move" or "You win".
  std::string status() const;

 private:
  void make(Decision decision);

  std::unique_ptr<Game> start_;
  GameSpec spec_;
  std::string title_;
  std::array<Side, 2> sides_;
  std::uint64_t seed_;
  int opening_moves_;
  int first_side_ = 0;
  int game_number_ = 0;
  std::unique_ptr<Game> game_;
  std::vector<int> moves_;
  std::vector<Decision> thoughts_;  // for the moves after the opening
  std::optional<Decision> proposal_;
};

struct RankedMove {
  std::string name;
  float preference = 0;
  // Such as "62%", or an action value.
  std::string figure;
  int move = 0;
};

// The legal moves of a decision that has an insight, best first.
std::vector<RankedMove> ranked_moves(const GameSpec& spec, const BoardStage::Decision& decision);
// The points that its player expects, from 0 to 1, where it has a value.
std::optional<double> winning_chance(const BoardStage::Decision* decision);

}  // namespace hone
