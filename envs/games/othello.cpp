#include "core/games/game_factory.hpp"
#include "envs/common/factories.hpp"
#include "envs/games/bitboard.hpp"

namespace hone {
namespace {

// A row takes eight bits, on the smaller board too. The move after the cells is the pass, which is
// legal only where nothing else is.
template <int Side>
class Othello final : public GameOf<Othello<Side>> {
 public:
  GameSpec spec() const override { return square_spec(5, Side, {"Black", "White"}, {"pass"}); }

  int to_move() const override { return seat_; }
  GameResult result() const override { return result_; }

  int legal_moves(std::span<int> moves) const override {
    moves[0] = pass;
    int count = 0;
    for_each_bit(open_, [&](int index) { moves[count++] = cell_of(index); });
    return std::max(count, 1);
  }

  void play(int move) override {
    if (move != pass) {
      const Bits placed = bit(move / Side * 8 + move % Side);
      Bits turned = 0;
      for_each_run(placed, other_,
                   [&](Bits run, Bits beyond) { turned |= (beyond & own_) != 0 ? run : 0; });
      own_ |= placed | turned;
      other_ ^= turned;
    }
    std::swap(own_, other_);
    seat_ = 1 - seat_;
    open_ = open_to(own_, other_);
    if (open_ == 0 && open_to(other_, own_) == 0) {
      const int lead = std::popcount(own_) - std::popcount(other_);
      result_ = lead == 0 ? GameResult::draw : win_for(lead > 0 ? seat_ : 1 - seat_);
    }
  }

  // Each side's discs, each side's moves, and the empty cells where their number is odd, which
  // promises the last move.
  void encode(std::span<float> obs) const override {
    const Bits empty = inside ^ own_ ^ other_;
    encode_planes(
        {own_, other_, open_, open_to(other_, own_), std::popcount(empty) % 2 != 0 ? empty : 0},
        cell_of, obs);
  }

  Board board() const override {
    Board board{Board::Look::felt, Side, Side};
    place_stones(board, seat_, own_, other_, cell_of);
    for (int move = 0; move <= pass; ++move) {
      board.targets.push_back(move == pass ? Board::none : move);
    }
    return board;
  }

 private:
  static constexpr int pass = Side * Side;
  static constexpr Bits first_column = 0x0101010101010101U >> 8U * (8 - Side);
  static constexpr Bits inside = first_column * (bit(Side) - 1);
  static constexpr int middle = (Side / 2 - 1) * 9;  // the upper left of the four

  static int cell_of(int index) { return index / 8 * Side + index % 8; }

  // For each direction, `visit` gets the unbroken runs of `discs` that start beside `origins`, and
  // those runs moved on by a step.
  template <class Visit>
  static void for_each_run(Bits origins, Bits discs, Visit visit) {
    // A run that goes sideways cannot include an edge column, which keeps it from wrapping.
    constexpr Bits off_the_edges = 0x7e7e7e7e7e7e7e7e;
#pragma GCC unroll 4
    for (const unsigned step : {1U, 7U, 8U, 9U}) {
      const Bits through = step == 8 ? discs : discs & off_the_edges;
      Bits up = origins << step & through;
      Bits down = origins >> step & through;
      for (int length = 1; length < Side - 2; ++length) {
        up |= up << step & through;
        down |= down >> step & through;
      }
      visit(up, up << step);
      visit(down, down >> step);
    }
  }

  static Bits open_to(Bits own, Bits other) {
    Bits ends = 0;
    for_each_run(own, other, [&](Bits /*run*/, Bits beyond) { ends |= beyond; });
    return ends & inside & ~(own | other);
  }

  Bits own_ = bit(middle + 1) | bit(middle + 8);  // of the player to move
  Bits other_ = bit(middle) | bit(middle + 9);
  Bits open_ = open_to(own_, other_);
  int seat_ = 0;
  GameResult result_ = GameResult::undecided;
};

class OthelloFactory final : public GameFactory {
 public:
  OthelloFactory() : GameFactory({.eval_opening_moves = 4}) {}

  std::unique_ptr<Game> start() const override {
    if (size_ == Size::six) {
      return std::make_unique<Othello<6>>();
    }
    return std::make_unique<Othello<8>>();
  }

 private:
  enum class Size : std::uint8_t { six, eight };

  void declare_rules(Settings& settings) override {
    settings.add_choice("size", size_, {"6", "8"}, "Rows and columns of the board");
  }

  Size size_ = Size::eight;
};

}  // namespace

EnvFactoryPtr othello() {
  return std::make_unique<OthelloFactory>();
}

}  // namespace hone
