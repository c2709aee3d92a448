#pragma once

#include <vector>

#include "agents/search/evaluator.hpp"
#include "core/games/moves.hpp"

namespace hone {

// The positions that a search has seen, and what it knows of them. It grows by PUCT (Silver et al.
// 2018), and ends of games that it meets count as proofs (Winands, Björnsson and Saito 2008).
class Tree {
 public:
  struct Node {
    int move = 0;
    float prior = 0;
    int visits = 0;
    // For the first player. The mean of the evaluations at and below it, but for refuted moves.
    float value = 0;
    float evaluation = 0;
    int first_child = 0;
    int children = 0;
    // Where `value` is proven, the moves that are left under best play. Otherwise negative.
    std::int16_t plies_left = -1;
    // 1 where the first player is to move, else -1.
    std::int16_t side = 1;

    bool proven() const { return plies_left >= 0; }
  };

  Tree(const Game& start, double c_puct);

  // Forgets everything. The root then waits for its evaluation.
  void plant(const Game& root);
  // Starts a simulation, through the given move of the root where that is not negative. Returns
  // false if the rules alone have settled it, and true if `leaf` now waits for its evaluation.
  bool descend(int root_move = -1);
  const Game& leaf() const { return *game_; }
  void back_up(std::span<const float> logits, float value);

  const Node& root() const { return nodes_[0]; }
  // In the order of `Game::legal_moves`.
  std::span<const Node> moves() const { return children_of(root()); }
  // These are for the player at the root.
  float value_of(const Node& node) const { return node.value * static_cast<float>(root().side); }
  bool is_refuted(const Node& move) const { return move.proven() && value_of(move) < 0; }

 private:
  std::span<const Node> children_of(const Node& node) const {
    return std::span(nodes_).subspan(node.first_child, node.children);
  }
  int select(const Node& parent) const;
  void expand(int index);
  void reassess(Node& node) const;
  void back_up();

  float c_puct_;
  MoveLister lister_;
  std::unique_ptr<Game> root_game_;
  std::unique_ptr<Game> game_;
  std::unique_ptr<Game> trial_;
  std::vector<Node> nodes_;
  std::vector<int> path_;
};

}  // namespace hone
