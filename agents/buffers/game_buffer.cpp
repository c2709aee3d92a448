#include "agents/buffers/game_buffer.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/io/ragged.hpp"

namespace hone {
namespace {

std::vector<int> in_order(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Finds `starts` by playing the game again. False if the record is not one of a legal game.
bool index_policies(GameRecord& record, Game& game, MoveLister& lister) {
  std::size_t used = 0;
  record.starts.clear();
  for (int ply = 0; ply < std::ssize(record.moves); ++ply) {
    if (!lister.is_legal(game, record.moves[ply])) {
      return false;
    }
    if (ply >= record.opening()) {
      record.starts.push_back(static_cast<int>(used));
      used += lister.legal(game).size();
    }
    game.play(record.moves[ply]);
  }
  return record.opening() >= 0 && used == record.policies.size();
}

}  // namespace

void GameRecord::add(int move, std::span<const float> policy, float value) {
  moves.push_back(move);
  values.push_back(value);
  starts.push_back(static_cast<int>(policies.size()));
  policies.insert(policies.end(), policy.begin(), policy.end());
}

void GameRecord::conclude(GameResult result, double lambda) {
  auto target = static_cast<float>(payoff(result, 0));
  for (float& value : values | std::views::reverse) {
    value = target = std::lerp(value, target, static_cast<float>(lambda));
  }
}

void archive_records(const Archive& archive, std::deque<GameRecord>& records, const Game& start) {
  auto count = static_cast<std::int64_t>(records.size());
  archive.value("count", count);
  if (archive.is_loading()) {
    std::vector<std::uint64_t> ends;  // so that the count is one that the file can back
    archive.part("moves").vector("ends", ends);
    archive.require(count == std::ssize(ends), "count");
    records.assign(count, {});
  }
  archive_ragged(archive.part("moves"), records, &GameRecord::moves);
  archive_ragged(archive.part("values"), records, &GameRecord::values);
  archive_ragged(archive.part("policies"), records, &GameRecord::policies);
  if (archive.is_loading()) {
    MoveLister lister(start.spec());
    for (GameRecord& record : records) {
      archive.require(index_policies(record, *start.clone(), lister), "moves");
    }
  }
}

GameBuffer::GameBuffer(std::int64_t capacity, const Game& start, bool symmetries)
    : capacity_(capacity),
      start_(start.clone()),
      game_(start.clone()),
      spec_(start.spec()),
      symmetries_(symmetries ? spec_.symmetries : std::vector<Symmetry>()),
      lister_(spec_),
      targets_{ObservationEncoder(spec_.observation, {}).input_matrix(0),
               host_matrix(0, spec_.moves(), at::kByte), host_matrix(0, spec_.moves()),
               host_matrix(0, 1)},
      upright_(spec_.observation.size()) {
  symmetries_.push_back({in_order(spec_.observation.size()), in_order(spec_.moves())});
  // With the first position's number of moves, and as much again for a checkpoint's copy.
  const double position_bytes = 2 * 4.0 * (8 + static_cast<double>(lister_.legal(start).size()));
  require_memory(static_cast<double>(capacity) * position_bytes,
                 concat("a buffer of buffer_size=", capacity));
}

void GameBuffer::add(GameRecord record) {
  ends_.push_back(dropped_ + size() + record.searched());
  records_.push_back(std::move(record));
  while (size() > capacity_ && records_.size() > 1) {
    dropped_ = ends_.front();
    ends_.pop_front();
    records_.pop_front();
  }
}

SelfPlayTargets& GameBuffer::sample(int count, const ObservationEncoder& encoder, Rng& rng) {
  for (Tensor* field : targets_.tensors()) {
    set_rows(*field, count);
  }
  raw_obs_.resize(count * upright_.size());
  std::ranges::fill(elements<std::uint8_t>(targets_.masks), 0);
  std::ranges::fill(elements(targets_.policies), 0.0F);
  for (int row = 0; row < count; ++row) {
    const std::int64_t position = dropped_ + rng.below(static_cast<int>(size()));
    const auto end = std::ranges::upper_bound(ends_, position);
    const GameRecord& record = records_[end - ends_.begin()];
    write_row(row, record, record.searched() - static_cast<int>(*end - position),
              symmetries_[rng.below(static_cast<int>(symmetries_.size()))]);
  }
  encoder.write_frames(raw_obs_, bytes_of(targets_.obs));
  return targets_;
}

void GameBuffer::write_row(int row, const GameRecord& record, int index, const Symmetry& symmetry) {
  game_->assign(*start_);
  for (const int move : std::span(record.moves).first(record.opening() + index)) {
    game_->play(move);
  }
  game_->encode(upright_);
  const std::span<float> obs = row_of(raw_obs_, row, upright_.size());
  for (std::size_t i = 0; i < obs.size(); ++i) {
    obs[symmetry.observation[i]] = upright_[i];
  }
  const auto mask = row_of(elements<std::uint8_t>(targets_.masks), row, spec_.moves());
  const auto policy = row_of(elements(targets_.policies), row, spec_.moves());
  const float* probability = &record.policies[record.starts[index]];
  for (const int move : lister_.legal(*game_)) {
    mask[symmetry.moves[move]] = 1;
    policy[symmetry.moves[move]] = *probability++;
  }
  elements(targets_.values)[row] =
      game_->to_move() == 0 ? record.values[index] : -record.values[index];
}

void GameBuffer::archive(const Archive& archive) {
  archive_records(archive, records_, *start_);
  if (archive.is_loading()) {
    ends_.clear();
    dropped_ = 0;
    for (GameRecord& record : std::exchange(records_, {})) {
      add(std::move(record));
    }
  }
}

}  // namespace hone
