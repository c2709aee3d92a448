#pragma once

#include "agents/buffers/game_buffer.hpp"
#include "agents/search/search.hpp"

namespace hone {

struct SelfPlaySettings {
  SearchSettings search;
  double temperature = 1;
  double value_lambda = 0.8;
};

// Games that a search plays against itself, side by side so that their leaves form one batch.
class GameCollector {
 public:
  // `batch` names the games, as it would environments.
  GameCollector(const SelfPlaySettings& settings, const Game& start, int opening_moves,
                const VecEnvOptions& batch);

  // Makes one move in each game.
  void step(Evaluator& evaluator);
  // The two halves of that, for a caller who runs the searches in between.
  std::span<Search> start_searches();
  void play_moves();
  // The games that have ended, for the caller to take.
  std::vector<GameRecord>& finished() { return finished_; }

  void archive(const Archive& archive);

 private:
  Rng stream_of(int table) const;
  void start_game(int table);

  SelfPlaySettings settings_;
  std::unique_ptr<Game> start_;
  int opening_moves_;
  VecEnvOptions batch_;
  MoveLister lister_;
  SearchRunner runner_;
  // One of each for each table.
  std::vector<std::unique_ptr<Game>> games_;
  std::deque<GameRecord> records_;
  std::vector<std::uint64_t> game_numbers_;
  std::vector<Search> searches_;
  std::vector<Rng> rngs_;
  std::vector<GameRecord> finished_;
};

}  // namespace hone
