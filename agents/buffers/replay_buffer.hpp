#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/vec_env.hpp>
#include <vector>

#include "agents/nn/normalize.hpp"
#include "agents/nn/tensor.hpp"

namespace hone {

// Transitions, as matrices with a row each.
struct Batch {
  int size() const { return static_cast<int>(obs.size(0)); }

  Tensor obs;      // encoded with the statistics of the moment of sampling
  Tensor actions;  // as executed; a box's are scaled to [-1, 1]
  Tensor rewards;
  Tensor next_obs;
  // The factor on the value of `next_obs`: gamma, or 0 where the task ended.
  Tensor discounts;
  Tensor next_masks;  // undefined where there is no mask
};

// A ring of the latest transitions of a batch of environments.
//
// Each raw observation is stored once, since it is also the next observation of the step before.
// Only a truncated episode needs one more, which goes into a side table. Memory is touched as it
// fills.
class ReplayBuffer {
 public:
  // Throws InputError if `capacity` transitions would not fit in memory.
  ReplayBuffer(std::int64_t capacity, int envs, const EnvSpec& spec);

  // Says what the environments show now: before the first step, and after they were restored. An
  // episode that had to start anew counts as truncated.
  void start_from(const VecStep& now);
  void add(std::span<const float> actions, const VecStep& result);

  std::int64_t size() const { return std::min(steps_, slots_ - 1) * envs_; }
  // Draws uniformly, with replacement. The result is valid until the next call.
  const Batch& sample(int count, double gamma, const ObservationEncoder& encoder, Rng& rng);

  void archive(const Archive& archive);

 private:
  // A record is a frame (an observation and its mask), an action and an outcome. A frame holds
  // bytes as bytes, and anything else as floats.
  struct Outcome {
    float reward = 0;
    // The side table's index for a truncated episode's final frame, or one of the two below.
    std::int32_t next = 0;
  };
  static constexpr std::int32_t continues = -1;
  static constexpr std::int32_t ends = -2;

  std::uint8_t* record(std::int64_t step, int env);
  Outcome outcome_of(const std::uint8_t* record) const;
  void set_outcome(std::uint8_t* record, Outcome outcome) const;
  void open_slot(const VecStep& now);
  std::int32_t claim_final_frame();
  std::uint8_t* final_frame(std::int32_t index) { return &finals_[index * frame_bytes_]; }
  void write_frame(std::uint8_t* frame, std::span<const float> obs,
                   std::span<const std::uint8_t> masks, int env) const;
  void read_obs(const std::uint8_t* frame, std::span<float> obs) const;
  void draw(int count, Rng& rng);
  bool is_sound();

  Space action_space_;
  int envs_;
  std::int64_t slots_;  // steps in the ring, the current one included
  bool compact_;
  std::size_t obs_size_;
  std::size_t mask_size_;
  std::size_t frame_bytes_;
  std::size_t action_bytes_;
  std::size_t record_bytes_;
  std::int64_t steps_ = 0;
  std::vector<std::uint8_t> records_;
  std::vector<std::uint8_t> finals_;
  std::vector<std::int32_t> free_finals_;

  // Each drawn record, and that of the step after it.
  std::vector<std::pair<const std::uint8_t*, const std::uint8_t*>> drawn_;
  Batch batch_;
  std::vector<float> raw_obs_;
  std::vector<float> raw_next_obs_;
};

}  // namespace hone
