#include "agents/search/tree.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace hone {
namespace {

// An untried move is taken to be worth this much less than its position, times the root of the
// prior of those that were tried.
constexpr float untried_penalty = 0.2F;

}  // namespace

Tree::Tree(const Game& start, double c_puct)
    : c_puct_(static_cast<float>(c_puct)),
      lister_(start.spec()),
      root_game_(start.clone()),
      game_(start.clone()),
      trial_(start.clone()) {}

void Tree::plant(const Game& root) {
  root_game_->assign(root);
  game_->assign(root);
  nodes_.assign(1, {});
  path_.assign(1, 0);
  expand(0);
}

bool Tree::descend(int root_move) {
  game_->assign(*root_game_);
  path_.assign(1, 0);
  for (int index = root_move < 0 ? select(root()) : root().first_child + root_move;;
       index = select(nodes_[index])) {
    path_.push_back(index);
    if (nodes_[index].proven()) {
      break;
    }
    game_->play(nodes_[index].move);
    if (nodes_[index].children == 0) {
      expand(index);
      if (!nodes_[index].proven()) {
        return true;
      }
      break;
    }
  }
  back_up();
  return false;
}

int Tree::select(const Node& parent) const {
  const auto side = static_cast<float>(parent.side);
  float tried = 0;
  for (const Node& child : children_of(parent)) {
    tried += child.visits > 0 && !child.proven() ? child.prior : 0;
  }
  const float untried_value = side * parent.value - untried_penalty * std::sqrt(tried);
  const float reach = c_puct_ * std::sqrt(static_cast<float>(parent.visits));
  int best = parent.first_child;
  float highest = -INFINITY;
  for (int index = parent.first_child; index < parent.first_child + parent.children; ++index) {
    const Node& child = nodes_[index];
    const float value = child.visits > 0 || child.proven() ? side * child.value : untried_value;
    const float bound = value + reach * child.prior / static_cast<float>(1 + child.visits);
    if (bound > highest && (!child.proven() || value >= 0)) {
      highest = bound;
      best = index;
    }
  }
  return best;
}

// Trying each move costs far less than a evaluation, and often makes one needless.
void Tree::expand(int index) {
  const std::span<const int> legal = lister_.legal(*game_);
  nodes_[index].side = game_->to_move() == 0 ? 1 : -1;
  nodes_[index].first_child = static_cast<int>(nodes_.size());
  nodes_[index].children = static_cast<int>(legal.size());
  bool any_ends = false;
  for (const int move : legal) {
    trial_->assign(*game_);
    trial_->play(move);
    Node& child = nodes_.emplace_back(move);
    if (const GameResult result = trial_->result(); result != GameResult::undecided) {
      child.value = static_cast<float>(payoff(result, 0));
      child.plies_left = 0;
      any_ends = true;
    }
  }
  if (any_ends) {
    reassess(nodes_[index]);
  }
}

void Tree::back_up(std::span<const float> logits, float value) {
  Node& node = nodes_[path_.back()];
  const std::span<Node> children = std::span(nodes_).subspan(node.first_child, node.children);
  float highest = -INFINITY;
  for (const Node& child : children) {
    highest = std::max(highest, logits[child.move]);
  }
  float total = 0;
  for (Node& child : children) {
    constexpr float lowest_logit = -30;  // so that a prior has a logarithm
    child.prior = std::exp(std::max(logits[child.move] - highest, lowest_logit));
    total += child.prior;
  }
  for (Node& child : children) {
    child.prior /= total;
  }
  node.evaluation = value * static_cast<float>(node.side);
  back_up();
}

void Tree::back_up() {
  for (const int index : path_ | std::views::reverse) {
    Node& node = nodes_[index];
    ++node.visits;
    if (!node.proven()) {
      reassess(node);
    }
  }
}

void Tree::reassess(Node& node) const {
  const auto side = static_cast<float>(node.side);
  float sum = side * node.evaluation;
  float weight = 1;
  bool all_proven = true;
  // The best proof: the quickest win, or else the longest way to a draw or a loss.
  std::pair<float, int> proof{-INFINITY, 0};
  for (const Node& child : children_of(node)) {
    const float value = side * child.value;
    all_proven = all_proven && child.proven();
    if (child.proven()) {
      proof = std::max(proof, {value, value > 0 ? -child.plies_left : child.plies_left});
    }
    if (!child.proven() || value >= 0) {
      sum += static_cast<float>(child.visits) * value;
      weight += static_cast<float>(child.visits);
    }
  }
  if (all_proven || proof.first > 0) {
    node.value = side * proof.first;
    node.plies_left = static_cast<std::int16_t>(std::abs(proof.second) + 1);
  } else {
    node.value = side * std::max(sum / weight, proof.first);
  }
}

}  // namespace hone
