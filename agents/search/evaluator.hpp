#pragma once

#include <hone/core/game.hpp>
#include <span>

namespace hone {

// Evaluates positions for a search, many at once.
class Evaluator {
 public:
  struct Predictions {
    // A row for each position, with an entry for every move of the game.
    std::span<const float> logits;
    // From -1 to 1, for the player to move.
    std::span<const float> values;
  };

  virtual ~Evaluator() = default;

  // The result is valid until the next call.
  virtual Predictions evaluate(std::span<const Game* const> positions) = 0;
  // Whether one batch serves all threads, which then share the host's work on it.
  virtual bool serves_all_threads() const { return false; }
};

}  // namespace hone
