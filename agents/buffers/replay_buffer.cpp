#include "agents/buffers/replay_buffer.hpp"

#include <cstring>
#include <hone/core/error.hpp>
#include <limits>

#include "core/rows.hpp"
#include "core/text.hpp"

namespace hone {

ReplayBuffer::ReplayBuffer(std::int64_t capacity, int envs, const EnvSpec& spec)
    : action_space_(spec.action),
      envs_(envs),
      slots_(std::max<std::int64_t>(capacity / envs, 1) + 1),
      compact_(spec.observation.kind() == Space::Kind::bytes),
      obs_size_(spec.observation.size()),
      mask_size_(spec.masked ? spec.action.options() : 0),
      frame_bytes_(obs_size_ * (compact_ ? 1 : sizeof(float)) + mask_size_),
      action_bytes_(spec.action.size() * sizeof(float)),
      record_bytes_(frame_bytes_ + action_bytes_ + sizeof(Outcome)) {
  require_memory(static_cast<double>(slots_) * envs * static_cast<double>(record_bytes_),
                 concat("a replay buffer of buffer_size=", capacity));
  if (capacity > std::numeric_limits<int>::max()) {
    throw InputError("buffer_size must be below 2,147,483,648");
  }
  records_.reserve(slots_ * envs * record_bytes_);
  if (spec.max_episode_steps > 0) {
    const std::size_t truncations = (slots_ / spec.max_episode_steps + 2) * envs;
    finals_.reserve(truncations * frame_bytes_);
    free_finals_.reserve(truncations);
  }
  const int width = ObservationEncoder(spec.observation, {}).width();
  batch_ = {host_matrix(0, width),
            host_matrix(0, spec.action.size()),
            host_matrix(0, 1),
            host_matrix(0, width),
            host_matrix(0, 1),
            spec.masked ? host_matrix(0, spec.action.options(), at::kByte) : Tensor()};
}

std::uint8_t* ReplayBuffer::record(std::int64_t step, int env) {
  return &records_[(step % slots_ * envs_ + env) * record_bytes_];
}

ReplayBuffer::Outcome ReplayBuffer::outcome_of(const std::uint8_t* record) const {
  Outcome outcome;
  std::memcpy(&outcome, record + frame_bytes_ + action_bytes_, sizeof(outcome));
  return outcome;
}

void ReplayBuffer::set_outcome(std::uint8_t* record, Outcome outcome) const {
  std::memcpy(record + frame_bytes_ + action_bytes_, &outcome, sizeof(outcome));
}

void ReplayBuffer::write_frame(std::uint8_t* frame, std::span<const float> obs,
                               std::span<const std::uint8_t> masks, int env) const {
  const std::span<const float> row = row_of(obs, env, obs_size_);
  if (compact_) {
    std::ranges::transform(row, frame, [](float byte) {
      return static_cast<std::uint8_t>(std::clamp(byte, 0.0F, 255.0F));
    });
  } else {
    std::memcpy(frame, row.data(), row.size_bytes());
  }
  std::ranges::copy(row_of(masks, env, mask_size_), frame + frame_bytes_ - mask_size_);
}

void ReplayBuffer::read_obs(const std::uint8_t* frame, std::span<float> obs) const {
  if (compact_) {
    std::copy_n(frame, obs.size(), obs.begin());
  } else {
    std::memcpy(obs.data(), frame, obs.size_bytes());
  }
}

std::int32_t ReplayBuffer::claim_final_frame() {
  if (free_finals_.empty()) {
    finals_.resize(finals_.size() + frame_bytes_);
    return static_cast<std::int32_t>(finals_.size() / frame_bytes_ - 1);
  }
  const std::int32_t index = free_finals_.back();
  free_finals_.pop_back();
  return index;
}

// Once the ring is full, this drops the oldest step.
void ReplayBuffer::open_slot(const VecStep& now) {
  const bool is_new = steps_ < slots_;
  if (is_new) {
    records_.resize((steps_ + 1) * envs_ * record_bytes_);
  }
  for (int env = 0; env < envs_; ++env) {
    std::uint8_t* opened = record(steps_, env);
    if (const Outcome old = outcome_of(opened); !is_new && old.next >= 0) {
      free_finals_.push_back(old.next);
    }
    set_outcome(opened, {0, ends});
    write_frame(opened, now.obs, now.masks, env);
  }
}

void ReplayBuffer::start_from(const VecStep& now) {
  std::vector<std::uint8_t> shown(frame_bytes_);
  for (int env = 0; env < envs_ && steps_ > 0; ++env) {
    write_frame(shown.data(), now.obs, now.masks, env);
    const std::uint8_t* expected = record(steps_, env);
    std::uint8_t* last = record(steps_ - 1, env);
    if (outcome_of(last).next == continues && !std::equal(shown.begin(), shown.end(), expected)) {
      const std::int32_t index = claim_final_frame();
      std::copy_n(expected, frame_bytes_, final_frame(index));
      set_outcome(last, {outcome_of(last).reward, index});
    }
  }
  open_slot(now);
}

void ReplayBuffer::add(std::span<const float> actions, const VecStep& result) {
  for (int env = 0; env < envs_; ++env) {
    Outcome outcome{result.rewards[env], result.terminated[env] != 0 ? ends : continues};
    if (result.truncated[env] != 0) {
      outcome.next = claim_final_frame();
      write_frame(final_frame(outcome.next), result.final_obs, result.final_masks, env);
    }
    std::uint8_t* current = record(steps_, env);
    std::memcpy(current + frame_bytes_, row_of(actions, env, action_space_.size()).data(),
                action_bytes_);
    set_outcome(current, outcome);
  }
  ++steps_;
  open_slot(result);
}

// In a large buffer every record is a cache miss. Asking for all at once lets the misses overlap.
void ReplayBuffer::draw(int count, Rng& rng) {
  drawn_.resize(count);
  const auto stored = static_cast<int>(size());
  for (auto& [source, following] : drawn_) {
    const int index = rng.below(stored);
    const std::int64_t step = steps_ - 1 - index / envs_;
    source = record(step, index % envs_);
    following = record(step + 1, index % envs_);
    for (const std::uint8_t* start : {source, following}) {
      __builtin_prefetch(start);
      __builtin_prefetch(start + record_bytes_ - 1);
    }
  }
}

const Batch& ReplayBuffer::sample(int count, double gamma, const ObservationEncoder& encoder,
                                  Rng& rng) {
  for (Tensor* field : {&batch_.obs, &batch_.actions, &batch_.rewards, &batch_.next_obs,
                        &batch_.discounts, &batch_.next_masks}) {
    if (field->defined()) {
      set_rows(*field, count);
    }
  }
  raw_obs_.resize(count * obs_size_);
  raw_next_obs_.resize(count * obs_size_);
  const std::span<float> actions = elements(batch_.actions);
  const std::span<float> rewards = elements(batch_.rewards);
  const std::span<float> discounts = elements(batch_.discounts);
  std::uint8_t* masks = mask_size_ > 0 ? elements<std::uint8_t>(batch_.next_masks).data() : nullptr;
  draw(count, rng);
  for (int row = 0; row < count; ++row) {
    const auto [source, following] = drawn_[row];
    const auto [reward, next] = outcome_of(source);
    // After an ending any valid frame will do, as its value counts for nothing.
    const std::uint8_t* next_frame = next >= 0 ? final_frame(next) : source;
    next_frame = next == continues ? following : next_frame;
    read_obs(source, row_of(raw_obs_, row, obs_size_));
    read_obs(next_frame, row_of(raw_next_obs_, row, obs_size_));
    masks = std::copy_n(next_frame + frame_bytes_ - mask_size_, mask_size_, masks);
    std::memcpy(row_of(actions, row, action_space_.size()).data(), source + frame_bytes_,
                action_bytes_);
    rewards[row] = reward;
    discounts[row] = next == ends ? 0 : static_cast<float>(gamma);
  }
  encoder.encode(raw_obs_, elements(batch_.obs));
  encoder.encode(raw_next_obs_, elements(batch_.next_obs));
  return batch_;
}

void ReplayBuffer::archive(const Archive& archive) {
  archive.value("steps", steps_);
  archive.lasting_vector("records", records_);
  archive.lasting_vector("finals", finals_);
  archive.vector("free_finals", free_finals_);
  archive.require(!archive.is_loading() || is_sound(), "records");
}

// Whether every index that was loaded points at something.
bool ReplayBuffer::is_sound() {
  const auto finals = static_cast<std::int64_t>(finals_.size() / frame_bytes_);
  const auto is_final = [finals](std::int32_t index) { return index >= 0 && index < finals; };
  if (steps_ < 0 || finals_.size() % frame_bytes_ != 0 ||
      !std::ranges::all_of(free_finals_, is_final) ||
      records_.size() != (std::min(steps_, slots_ - 1) + 1) * envs_ * record_bytes_) {
    return false;
  }
  std::vector<float> action(action_space_.size());
  for (std::size_t start = 0; start < records_.size(); start += record_bytes_) {
    const std::int32_t next = outcome_of(&records_[start]).next;
    std::memcpy(action.data(), &records_[start + frame_bytes_], action_bytes_);
    if ((next != continues && next != ends && !is_final(next)) ||
        (action_space_.is_choice() && !action_space_.contains(action))) {
      return false;
    }
  }
  return true;
}

}  // namespace hone
