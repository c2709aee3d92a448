#include "agents/search/search.hpp"

#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/base/rows.hpp"
#include "core/os/parallel.hpp"

namespace hone {
namespace {

// The paper's c_visit: values count for something even before the first visits.
constexpr float visit_offset = 50;

void normalize_shares(std::span<float> shares) {
  const float total = std::accumulate(shares.begin(), shares.end(), 0.0F);
  for (float& share : shares) {
    share /= total;
  }
}

}  // namespace

Search::Search(const Game& start, const SearchSettings& settings)
    : settings_(settings), tree_(start, settings.c_puct) {}

void Search::start(const Game& root, Rng* noise) {
  tree_.plant(root);
  simulations_ = left_in_round_ = 0;
  candidates_.clear();
  gumbels_.resize(noise != nullptr ? tree_.moves().size() : 0);
  for (float& gumbel : gumbels_) {
    gumbel = static_cast<float>(-std::log(-std::log(noise->uniform(1e-12, 1))));
  }
}

const Game* Search::advance() {
  if (tree_.root().visits == 0 && !tree_.root().proven()) {
    return &tree_.leaf();
  }
  while (simulations_ < settings_.simulations && !tree_.root().proven()) {
    const int through = gumbels_.empty() ? -1 : next_candidate();
    ++simulations_;
    if (tree_.descend(through)) {
      return &tree_.leaf();
    }
  }
  return nullptr;
}

int Search::next_candidate() {
  std::erase_if(candidates_, [this](int index) { return tree_.is_refuted(tree_.moves()[index]); });
  if (left_in_round_ == 0 || candidates_.empty()) {
    start_round();
  }
  --left_in_round_;
  return candidates_[turn_++ % candidates_.size()];
}

// Keeps the better half of the candidates, or draws them where there are none.
void Search::start_round() {
  const std::span<const Tree::Node> moves = tree_.moves();
  const bool drawing = candidates_.empty();
  for (int index = 0; drawing && index < std::ssize(moves); ++index) {
    if (!tree_.is_refuted(moves[index])) {
      candidates_.push_back(index);
    }
  }
  const float untried = untried_value();
  std::ranges::sort(candidates_, std::greater(), [&](int index) {
    const Tree::Node& move = moves[index];
    return std::pair(gumbels_[index] + std::log(move.prior) + correction(move, untried), index);
  });
  const std::size_t kept = drawing ? std::min(settings_.considered_moves, settings_.simulations)
                                   : std::max<std::size_t>((candidates_.size() + 1) / 2, 2);
  candidates_.resize(std::min(candidates_.size(), kept));
  const auto count = static_cast<int>(candidates_.size());
  if (drawing) {
    const auto rounds = static_cast<int>(std::bit_width(candidates_.size() - 1));
    round_budget_ = (settings_.simulations - simulations_) / std::max(rounds, 1);
  }
  left_in_round_ = std::max(round_budget_ / count, 1) * count;
  turn_ = 0;
}

// What a move's value adds to its logit.
float Search::correction(const Tree::Node& move, float untried_value) const {
  const float value = move.visits > 0 || move.proven() ? tree_.value_of(move) : untried_value;
  const auto most_visits = std::ranges::max(tree_.moves(), {}, &Tree::Node::visits).visits;
  return (visit_offset + static_cast<float>(most_visits)) * static_cast<float>(settings_.c_scale) *
         value / 2;
}

// The root's own evaluation, mixed with the values of the tried moves as their priors weigh them.
float Search::untried_value() const {
  float visits = 0;
  float priors = 0;
  float sum = 0;
  for (const Tree::Node& move : tree_.moves()) {
    if (move.visits > 0 && !tree_.is_refuted(move)) {
      visits += static_cast<float>(move.visits);
      priors += move.prior;
      sum += move.prior * tree_.value_of(move);
    }
  }
  const float evaluation = tree_.root().evaluation * static_cast<float>(tree_.root().side);
  return visits == 0 ? evaluation : (evaluation + visits * sum / priors) / (1 + visits);
}

const SearchResult& Search::result() {
  result_.policy.resize(tree_.moves().size());
  if (tree_.root().proven()) {
    find_from_proof();
  } else if (gumbels_.empty()) {
    find_from_visits();
  } else {
    find_from_values();
  }
  result_.best =
      static_cast<int>(std::ranges::max_element(result_.policy) - result_.policy.begin());
  return result_;
}

// The quickest wins, any draw, or the slowest losses.
void Search::find_from_proof() {
  const Tree::Node& root = tree_.root();
  std::ranges::transform(tree_.moves(), result_.policy.begin(), [&](const Tree::Node& move) {
    const bool keeps = move.proven() && move.value == root.value &&
                       (root.value == 0 || move.plies_left + 1 == root.plies_left);
    return keeps ? 1.0F : 0.0F;
  });
  normalize_shares(result_.policy);
  result_.value = tree_.value_of(root);
}

// Among equal visits the value decides, and among untried moves the prior. A proven draw comes
// before a favourite that looks worse.
void Search::find_from_visits() {
  const auto open_visits = [this](const Tree::Node& move) {
    return tree_.is_refuted(move) ? 0 : move.visits;
  };
  const Tree::Node favourite = std::ranges::max(tree_.moves(), {}, open_visits);
  const int draw_bonus = tree_.value_of(favourite) < 0 ? favourite.visits + 1 : 0;
  std::ranges::transform(tree_.moves(), result_.policy.begin(), [&](const Tree::Node& move) {
    const int visits = move.visits + (move.proven() ? draw_bonus : 0);
    const float tie_break = move.visits > 0 ? 1 + tree_.value_of(move) : move.prior;
    return tree_.is_refuted(move) ? 0 : static_cast<float>(visits) + tie_break / 4;
  });
  normalize_shares(result_.policy);
  result_.value = tree_.value_of(tree_.root());
}

void Search::find_from_values() {
  const std::span<const Tree::Node> moves = tree_.moves();
  std::vector<float>& policy = result_.policy;
  const float untried = untried_value();
  std::ranges::transform(moves, policy.begin(), [&](const Tree::Node& move) {
    return tree_.is_refuted(move) ? -INFINITY : std::log(move.prior) + correction(move, untried);
  });
  const float highest = std::ranges::max(policy);
  for (float& logit : policy) {
    logit = std::exp(logit - highest);
  }
  normalize_shares(policy);
  result_.value = 0;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const bool known = moves[i].visits > 0 || moves[i].proven();
    result_.value += policy[i] * (known ? tree_.value_of(moves[i]) : untried);
  }
}

void SearchRunner::add(std::span<Search> searches) {
  for (Search& search : searches) {
    waiting_.push_back(&search);
  }
}

void SearchRunner::finish(Evaluator& evaluator, const std::stop_token& stop) {
  const auto forget = c10::make_scope_exit([this] { waiting_.clear(); });
  const double nanoseconds = evaluator.serves_all_threads() ? 500 : 0;
  do {
    leaves_.resize(waiting_.size());
    for_each_item(static_cast<int>(waiting_.size()), nanoseconds, [this](int row) {
      leaves_[row] = waiting_[row]->advance();
      waiting_[row] = leaves_[row] != nullptr ? waiting_[row] : nullptr;
    });
    std::erase(waiting_, nullptr);
    std::erase(leaves_, nullptr);
    if (leaves_.empty()) {
      return;
    }
    const Evaluator::Predictions found = evaluator.evaluate(leaves_);
    const std::size_t moves = found.logits.size() / found.values.size();
    for_each_item(static_cast<int>(waiting_.size()), nanoseconds, [&](int row) {
      waiting_[row]->back_up(row_of(found.logits, row, moves), found.values[row]);
    });
  } while (!stop.stop_requested());
}

// The largest of the logits plus Gumbel noise is such a sample.
int sample_move(const SearchResult& result, double temperature, Rng& rng) {
  int picked = result.best;
  double highest = -INFINITY;
  for (int index = 0; temperature > 0 && index < std::ssize(result.policy); ++index) {
    const double score =
        std::log(result.policy[index]) / temperature - std::log(-std::log(rng.uniform(1e-12, 1)));
    picked = score > highest ? index : picked;
    highest = std::max(highest, score);
  }
  return picked;
}

}  // namespace hone
