#include "agents/collect/game_collector.hpp"

namespace hone {

GameCollector::GameCollector(const SelfPlaySettings& settings, const Game& start, int opening_moves,
                             const VecEnvOptions& batch)
    : settings_(settings),
      start_(start.clone()),
      opening_moves_(opening_moves),
      batch_(batch),
      lister_(start.spec()),
      records_(batch.size),
      game_numbers_(batch.size),
      rngs_(batch.size) {
  for (int table = 0; table < batch.size; ++table) {
    games_.push_back(start.clone());
    searches_.emplace_back(start, settings.search);
    start_game(table);
  }
}

// Each move has a stream of its own, so a game's number and its moves are all of its state.
Rng GameCollector::stream_of(int table) const {
  const std::uint64_t game = derive_seed(
      batch_.seed, {Purpose::training, static_cast<std::uint64_t>(batch_.rank),
                    static_cast<std::uint64_t>(batch_.first_index + table), game_numbers_[table]});
  return Rng(
      derive_seed(game, {.purpose = Purpose::acting, .index = records_[table].moves.size()}));
}

void GameCollector::start_game(int table) {
  games_[table]->assign(*start_);
  records_[table] = {};
  Rng rng(stream_of(table).bits());
  lister_.open_at_random(*games_[table], rng.below(opening_moves_ + 1), rng, records_[table].moves);
}

void GameCollector::step(Evaluator& evaluator) {
  runner_.run(start_searches(), evaluator);
  play_moves();
}

std::span<Search> GameCollector::start_searches() {
  for (int table = 0; table < batch_.size; ++table) {
    rngs_[table] = stream_of(table);
    searches_[table].start(*games_[table], &rngs_[table]);
  }
  return searches_;
}

void GameCollector::play_moves() {
  for (int table = 0; table < batch_.size; ++table) {
    Game& game = *games_[table];
    GameRecord& record = records_[table];
    const SearchResult& result = searches_[table].result();
    const int move =
        searches_[table].move(sample_move(result, settings_.temperature, rngs_[table]));
    record.add(move, result.policy, game.to_move() == 0 ? result.value : -result.value);
    game.play(move);
    if (is_over(game)) {
      record.conclude(game.result(), settings_.value_lambda);
      finished_.push_back(std::move(record));
      ++game_numbers_[table];
      start_game(table);
    }
  }
}

void GameCollector::archive(const Archive& archive) {
  archive.array<std::uint64_t>("game_numbers", game_numbers_);
  archive_records(archive, records_, *start_);
  archive.require(records_.size() == games_.size(), "count");
  for (int table = 0; archive.is_loading() && table < batch_.size; ++table) {
    games_[table]->assign(*start_);
    for (const int move : records_[table].moves) {
      games_[table]->play(move);
    }
    archive.require(!is_over(*games_[table]), "moves");
  }
}

}  // namespace hone
