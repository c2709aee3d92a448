#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/settings.hpp>
#include <hone/core/space.hpp>
#include <hone/core/vec_env.hpp>
#include <span>
#include <vector>

#include "core/team.hpp"

namespace hone {

// The mean and variance of each column of all rows so far (Chan, Golub and LeVeque 1979). It starts
// as Stable-Baselines3's does, from a unit normal with the weight of 1e-4 rows.
class RunningMoments {
 public:
  explicit RunningMoments(int width);

  void add(std::span<const float> rows);

  // Forgets all, and behaves as if it had seen `count` rows with this spread around zero.
  void assume(double deviation, double count);

  // These two let several copies, each with its own rows, become one. The first absorbs all others,
  // and then each takes an equal `share` of it, the first one last.
  void absorb(const RunningMoments& other);
  void take(const RunningMoments& pooled, double share);
  // The same across a team, whose ranks have all added as many rows.
  void pool(Team& team);

  double mean(int column) const { return mean_[column]; }
  // One over the standard deviation.
  double scale(int column) const { return scale_[column]; }

  void archive(const Archive& archive);

 private:
  void merge(std::size_t column, double mean, double squares, double added);
  void update_scale(std::size_t column);

  std::vector<double> mean_;
  std::vector<double> variance_;
  std::vector<double> scale_;
  double count_ = 1e-4;
};

inline constexpr int most_frames = 256;

struct EncoderSettings {
  bool norm_obs = false;
  double clip_obs = 10;
  int frame_stack = 1;
  int embedding_size = 0;

  void declare(Settings& settings);
};

void declare_frame_stack(Settings& settings, int& frame_stack);

// Turns observations into a network's input: a box is copied or normalised, bytes are scaled to
// [0, 1], and a choice becomes one-hot, or the number of its row in an embedding. That is a frame.
// A network reads the latest `frame_stack` frames, oldest first, with zeros from before the
// episode.
class ObservationEncoder {
 public:
  // Throws InputError if the settings do not fit the space.
  ObservationEncoder(Space space, const EncoderSettings& settings);

  const Space& space() const { return space_; }
  const EncoderSettings& settings() const { return settings_; }
  int frame_width() const {
    return space_.is_choice() && settings_.embedding_size == 0 ? space_.options() : space_.size();
  }
  // The length of a network's input.
  int width() const { return settings_.frame_stack * frame_width(); }

  // Adds rows of observations to the statistics, where it normalises.
  void observe(std::span<const float> rows);
  // A frame for each row.
  void encode(std::span<const float> rows, std::span<float> encoded) const;
  // The same for bytes that were stored as bytes, and the way there.
  static void encode_bytes(std::span<const std::uint8_t> bytes, float* encoded);
  static void store_bytes(std::span<const float> rows, std::uint8_t* bytes);

  RunningMoments& moments() { return moments_; }

  void archive(const Archive& archive);

 private:
  void encode_choices(std::span<const float> rows, std::span<float> encoded) const;

  Space space_;
  EncoderSettings settings_;
  RunningMoments moments_;
};

struct RewardScalerSettings {
  bool norm_reward = false;
  double clip_reward = 10;

  void declare(Settings& settings);
};

// Divides rewards by the standard deviation of a running discounted return.
class RewardScaler {
 public:
  RewardScaler(const RewardScalerSettings& settings, int envs, double gamma);

  // Learns from the step, and writes its scaled rewards.
  void scale(const VecStep& step, std::span<float> rewards);
  // What a scaled reward of 1 is in the environment's units.
  double unit() const { return settings_.norm_reward ? 1 / moments_.scale(0) : 1; }
  RunningMoments& moments() { return moments_; }

  void archive(const Archive& archive);

 private:
  RewardScalerSettings settings_;
  double gamma_;
  std::vector<float> returns_;
  RunningMoments moments_{1};
};

}  // namespace hone
