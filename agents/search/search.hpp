#pragma once

#include <stop_token>

#include "agents/search/tree.hpp"

namespace hone {

struct SearchSettings {
  int simulations = 32;
  double c_puct = 1.5;
  // For Gumbel's root only.
  int considered_moves = 16;
  double c_scale = 0.3;
};

// What a search makes of its root.
struct SearchResult {
  // A probability for each legal move, in the order of `Game::legal_moves`.
  std::vector<float> policy;
  // The index of the best of them.
  int best = 0;
  // From -1 to 1, for the player to move.
  float value = 0;
};

// One search at a time, which pauses whenever it needs an evaluation.
//
// To play well, its root chooses by PUCT like every other node, and the policy is the share of the
// visits. To learn from, its root draws moves with Gumbel noise and halves them in rounds, and the
// policy is the prior as the values correct it (Danihelka et al. 2022), which is an improvement
// even after a handful of simulations.
class Search {
 public:
  Search(const Game& start, const SearchSettings& settings);

  // `root` is undecided. With `noise` the search is one to learn from.
  void start(const Game& root, Rng* noise = nullptr);
  // Goes on until a position needs an evaluation, and returns it. Null once the search is over.
  const Game* advance();
  void back_up(std::span<const float> logits, float value) { tree_.back_up(logits, value); }

  // Valid until the next search.
  const SearchResult& result();
  int move(int index) const { return tree_.moves()[index].move; }

 private:
  int next_candidate();
  void start_round();
  float correction(const Tree::Node& move, float untried_value) const;
  float untried_value() const;
  void find_from_proof();
  void find_from_visits();
  void find_from_values();

  SearchSettings settings_;
  Tree tree_;
  int simulations_ = 0;
  std::vector<float> gumbels_;  // empty under PUCT
  std::vector<int> candidates_;
  int round_budget_ = 0;
  int left_in_round_ = 0;
  std::size_t turn_ = 0;
  SearchResult result_;
};

// Runs searches to their ends, with one batch of evaluations for a leaf of each at a time.
class SearchRunner {
 public:
  // Searches that have been started. They stay where they are until `finish` returns.
  void add(std::span<Search> searches);
  void finish(Evaluator& evaluator, const std::stop_token& stop = {});
  void run(std::span<Search> searches, Evaluator& evaluator, const std::stop_token& stop = {}) {
    add(searches);
    finish(evaluator, stop);
  }

 private:
  std::vector<Search*> waiting_;
  std::vector<const Game*> leaves_;
};

// Draws an index with a chance in proportion to its probability to the power 1 / `temperature`.
// With 0 it is the best.
int sample_move(const SearchResult& result, double temperature, Rng& rng);

}  // namespace hone
