// UCT (Kocsis and Szepesvári 2006): each simulation adds one node and finishes the game at random.
// The move that was tried most is played.

#include <algorithm>
#include <cmath>

#include "core/games/moves.hpp"
#include "core/games/player.hpp"

namespace hone {
namespace {

// For payoffs from -1 to 1.
constexpr float uct_exploration = std::numbers::sqrt2_v<float>;

class RolloutPlayer final : public Player {
 public:
  RolloutPlayer(const Game& start, int rollouts)
      : spec_(start.spec()), lister_(spec_), game_(start.clone()), rollouts_(rollouts) {}

  int choose(const Turn& turn) override {
    nodes_.assign(1, {.visits = 1});
    for (int rollout = 0; rollout < rollouts_; ++rollout) {
      game_->assign(turn.game);
      descend(turn.rng);
      while (!is_over(*game_)) {
        game_->play(lister_.random(*game_, turn.rng));
      }
      back_up(game_->result());
      if (turn.stop.stop_requested()) {
        break;
      }
    }
    const std::span<Node> moves = children_of(nodes_[0]);
    const Node& best = *std::ranges::max_element(
        moves, {}, [](const Node& node) { return std::pair(node.visits, node.payoffs); });
    if (turn.insight != nullptr) {
      *turn.insight = {.preferences = std::vector<float>(spec_.moves()),
                       .value = best.payoffs / best.visits};
      for (const Node& node : moves) {
        turn.insight->preferences[node.move] = node.visits / static_cast<float>(rollouts_);
      }
    }
    return best.move;
  }

  std::unique_ptr<Player> clone() const override { return rollout_player(*game_, rollouts_); }

 private:
  // Floats count exactly up to `most_simulations`.
  struct Node {
    int move = 0;
    int seat = 0;  // who made the move, and whose payoffs these are
    float visits = 0;
    float payoffs = 0;
    int first_child = 0;
    int children = 0;
  };

  std::span<Node> children_of(const Node& node) {
    return std::span(nodes_).subspan(node.first_child, node.children);
  }

  // Down to a node that was never tried, or to the end of the game.
  void descend(Rng& rng) {
    path_.assign(1, 0);
    while (nodes_[path_.back()].visits > 0 && !is_over(*game_)) {
      if (nodes_[path_.back()].children == 0) {
        expand(path_.back(), rng);
      }
      path_.push_back(select(nodes_[path_.back()]));
      game_->play(nodes_[path_.back()].move);
    }
  }

  // Untried moves are taken in order, so that order is random.
  void expand(int index, Rng& rng) {
    const std::span<int> moves = lister_.legal(*game_);
    rng.shuffle(moves);
    nodes_[index].first_child = static_cast<int>(nodes_.size());
    nodes_[index].children = static_cast<int>(moves.size());
    const int seat = game_->to_move();
    for (const int move : moves) {
      nodes_.push_back({move, seat});
    }
  }

  int select(const Node& parent) const {
    // A node's first visit is its own rollout, and each of the next tries a new child.
    if (const int tried = static_cast<int>(parent.visits) - 1; tried < parent.children) {
      return parent.first_child + tried;
    }
    const float reach = uct_exploration * std::sqrt(std::log(parent.visits));
    int best = 0;
    float highest = -INFINITY;
    for (int child = parent.first_child; child < parent.first_child + parent.children; ++child) {
      const Node& node = nodes_[child];
      const float bound = (node.payoffs + reach * std::sqrt(node.visits)) / node.visits;
      best = bound > highest ? child : best;
      highest = std::max(highest, bound);
    }
    return best;
  }

  void back_up(GameResult result) {
    const std::array payoffs{payoff(result, 0), payoff(result, 1)};
    for (const int index : path_) {
      nodes_[index].visits += 1;
      nodes_[index].payoffs += static_cast<float>(payoffs[nodes_[index].seat]);
    }
  }

  GameSpec spec_;
  MoveLister lister_;
  std::unique_ptr<Game> game_;
  int rollouts_;
  std::vector<Node> nodes_;
  std::vector<int> path_;
};

}  // namespace

std::unique_ptr<Player> rollout_player(const Game& start, int rollouts) {
  return std::make_unique<RolloutPlayer>(start, rollouts);
}

}  // namespace hone
