#pragma once

#include <deque>
#include <hone/core/archive.hpp>

#include "agents/preprocess/observation_encoder.hpp"
#include "agents/tensor/tensor.hpp"
#include "core/games/moves.hpp"

namespace hone {

// A game of self-play. It opens with random moves, and each move after those was searched.
struct GameRecord {
  int searched() const { return static_cast<int>(values.size()); }
  int opening() const { return static_cast<int>(moves.size()) - searched(); }

  void add(int move, std::span<const float> policy, float value);
  // Turns the searches' values into targets, each `lambda` of the next target and the rest its own
  // value. The last is followed by the result, so with 1 they all are the result.
  void conclude(GameResult result, double lambda);

  std::vector<int> moves;
  // For each searched position, and for the first player.
  std::vector<float> values;
  // Their probabilities for the legal moves end to end, and where each position's begin.
  std::vector<float> policies;
  std::vector<int> starts;
};

// Saves or restores games, which must be legal from `start`.
void archive_records(const Archive& archive, std::deque<GameRecord>& records, const Game& start);

// Positions with what search made of them, as matrices with a row each.
struct SelfPlayTargets {
  auto tensors() { return std::array{&obs, &masks, &policies, &values}; }

  Tensor obs;
  Tensor masks;  // bytes
  Tensor policies;
  Tensor values;  // for the player to move
};

// The latest finished games. A position is stored as the moves that led to it, which is some
// twenty times smaller than its observation and quick to play again.
class GameBuffer {
 public:
  // `capacity` counts positions. With `symmetries` each sample is turned or reflected at random.
  GameBuffer(std::int64_t capacity, const Game& start, bool symmetries);

  void add(GameRecord record);
  std::int64_t size() const { return ends_.empty() ? 0 : ends_.back() - dropped_; }
  // Draws positions uniformly, with replacement. The result is valid until the next call.
  SelfPlayTargets& sample(int count, const ObservationEncoder& encoder, Rng& rng);

  void archive(const Archive& archive);

 private:
  void write_row(int row, const GameRecord& record, int index, const Symmetry& symmetry);

  std::int64_t capacity_;
  std::unique_ptr<Game> start_;
  std::unique_ptr<Game> game_;
  GameSpec spec_;
  std::vector<Symmetry> symmetries_;  // with the identity
  MoveLister lister_;
  std::deque<GameRecord> records_;
  // The positions up to the end of each record, counting those that have been dropped.
  std::deque<std::int64_t> ends_;
  std::int64_t dropped_ = 0;

  SelfPlayTargets targets_;
  std::vector<float> upright_;
  std::vector<float> raw_obs_;
};

}  // namespace hone
