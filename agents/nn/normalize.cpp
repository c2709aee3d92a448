#include "agents/nn/normalize.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/network_spec.hpp"
#include "core/text.hpp"

namespace hone {

RunningMoments::RunningMoments(int width)
    : mean_(width, 0), variance_(width, 1), scale_(width, 1) {}

void RunningMoments::add(std::span<const float> rows) {
  const std::size_t width = mean_.size();
  const double added = static_cast<double>(rows.size()) / static_cast<double>(width);
  for (std::size_t column = 0; column < width; ++column) {
    double sum = 0;
    for (std::size_t i = column; i < rows.size(); i += width) {
      sum += rows[i];
    }
    const double batch_mean = sum / added;
    double squares = 0;
    for (std::size_t i = column; i < rows.size(); i += width) {
      squares += (rows[i] - batch_mean) * (rows[i] - batch_mean);
    }
    merge(column, batch_mean, squares, added);
  }
  count_ += added;
}

// `squares` is the sum of the added rows' squared distances from their own `mean`.
void RunningMoments::merge(std::size_t column, double mean, double squares, double added) {
  const double total = count_ + added;
  const double shift = mean - mean_[column];
  mean_[column] += shift * added / total;
  variance_[column] =
      (variance_[column] * count_ + squares + shift * shift * count_ * added / total) / total;
  update_scale(column);
}

void RunningMoments::update_scale(std::size_t column) {
  scale_[column] = 1 / std::sqrt(variance_[column] + 1e-8);
}

void RunningMoments::assume(double deviation, double count) {
  std::ranges::fill(mean_, 0.0);
  std::ranges::fill(variance_, deviation * deviation);
  std::ranges::fill(scale_, 1 / deviation);
  count_ = count;
}

void RunningMoments::absorb(const RunningMoments& other) {
  for (std::size_t column = 0; column < mean_.size(); ++column) {
    merge(column, other.mean_[column], other.variance_[column] * other.count_, other.count_);
  }
  count_ += other.count_;
}

void RunningMoments::take(const RunningMoments& pooled, double share) {
  *this = pooled;
  count_ *= share;
}

void RunningMoments::pool(Team& team) {
  if (team.size() > 1) {
    team.pool(mean_, variance_);
    for (std::size_t column = 0; column < mean_.size(); ++column) {
      update_scale(column);
    }
  }
}

void RunningMoments::archive(const Archive& archive) {
  archive.array<double>("mean", mean_);
  archive.array<double>("variance", variance_);
  archive.array<double>("scale", scale_);
  archive.value("count", count_);
}

void EncoderSettings::declare(Settings& settings) {
  settings.add("norm_obs", norm_obs, "Standardise observations by their running mean and variance");
  settings.add("clip_obs", clip_obs, "Bound on a standardised observation").above(0);
  declare_frame_stack(settings, frame_stack);
  settings
      .add("embedding_size", embedding_size,
           "Learned values for each discrete observation; 0 is one-hot")
      .between(0, widest_layer);
}

void declare_frame_stack(Settings& settings, int& frame_stack) {
  settings.add("frame_stack", frame_stack, "Latest observations that the agent sees at once")
      .between(1, most_frames);
}

ObservationEncoder::ObservationEncoder(Space space, const EncoderSettings& settings)
    : space_(std::move(space)),
      settings_(settings),
      moments_(settings.norm_obs ? space_.size() : 0) {
  if (settings.norm_obs && space_.kind() != Space::Kind::box) {
    throw InputError("norm_obs needs observations that are a Box, not " + space_.describe());
  }
  if (!settings.norm_obs && settings.clip_obs != EncoderSettings().clip_obs) {
    throw InputError("clip_obs does not combine with norm_obs=false");
  }
  if (settings.embedding_size > 0 && !space_.is_choice()) {
    throw InputError("embedding_size needs discrete observations, not " + space_.describe());
  }
  constexpr std::int64_t widest_input = 1 << 24;
  if (settings.frame_stack < 1 || settings.frame_stack > most_frames ||
      std::int64_t{settings.frame_stack} * frame_width() > widest_input) {
    throw InputError(
        concat("frame_stack=", settings.frame_stack, " is out of range for ", space_.describe()));
  }
}

void ObservationEncoder::encode_bytes(std::span<const std::uint8_t> bytes, float* encoded) {
  std::ranges::transform(bytes, encoded, [](float byte) { return byte / 255; });
}

void ObservationEncoder::store_bytes(std::span<const float> rows, std::uint8_t* bytes) {
  std::ranges::transform(rows, bytes, [](float byte) {
    return static_cast<std::uint8_t>(std::clamp(byte, 0.0F, 255.0F));
  });
}

void ObservationEncoder::observe(std::span<const float> rows) {
  if (settings_.norm_obs) {
    moments_.add(rows);
  }
}

void ObservationEncoder::encode(std::span<const float> rows, std::span<float> encoded) const {
  if (space_.is_choice()) {
    encode_choices(rows, encoded);
  } else if (space_.kind() == Space::Kind::bytes) {
    std::ranges::transform(rows, encoded.begin(), [](float byte) { return byte / 255; });
  } else if (!settings_.norm_obs) {
    std::ranges::copy(rows, encoded.begin());
  } else {
    const double bound = settings_.clip_obs;
    for (std::size_t start = 0; start < rows.size(); start += space_.size()) {
      for (int column = 0; column < space_.size(); ++column) {
        const double score =
            (rows[start + column] - moments_.mean(column)) * moments_.scale(column);
        encoded[start + column] = static_cast<float>(std::clamp(score, -bound, bound));
      }
    }
  }
}

void ObservationEncoder::encode_choices(std::span<const float> rows,
                                        std::span<float> encoded) const {
  std::size_t start = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int count = space_.counts()[i % space_.size()];
    if (std::isnan(rows[i]) || rows[i] < 0 || rows[i] >= static_cast<float>(count)) {
      throw std::runtime_error(
          concat("the observation ", rows[i], " is outside ", space_.describe()));
    }
    const std::size_t option = start + static_cast<std::size_t>(rows[i]);
    if (settings_.embedding_size > 0) {
      encoded[i] = static_cast<float>(1 + option % space_.options());
    } else {
      std::ranges::fill(encoded.subspan(start, count), 0.0F);
      encoded[option] = 1;
    }
    start += count;
  }
}

void ObservationEncoder::archive(const Archive& archive) {
  if (settings_.norm_obs) {
    moments_.archive(archive);
  }
}

void RewardScalerSettings::declare(Settings& settings) {
  settings.add("norm_reward", norm_reward, "Divide rewards by the spread of the running return");
  settings.add("clip_reward", clip_reward, "Bound on a reward that is scaled so").above(0);
}

RewardScaler::RewardScaler(const RewardScalerSettings& settings, int envs, double gamma)
    : settings_(settings), gamma_(gamma), returns_(envs) {
  if (!settings.norm_reward && settings.clip_reward != RewardScalerSettings().clip_reward) {
    throw InputError("clip_reward does not combine with norm_reward=false");
  }
}

void RewardScaler::scale(const VecStep& step, std::span<float> rewards) {
  if (!settings_.norm_reward) {
    std::ranges::copy(step.rewards, rewards.begin());
    return;
  }
  const int envs = static_cast<int>(returns_.size());
  for (int env = 0; env < envs; ++env) {
    returns_[env] = static_cast<float>(gamma_ * returns_[env] + step.rewards[env]);
  }
  moments_.add(returns_);
  const double bound = settings_.clip_reward;
  for (int env = 0; env < envs; ++env) {
    const double scaled = step.rewards[env] * moments_.scale(0);
    rewards[env] = static_cast<float>(std::clamp(scaled, -bound, bound));
    returns_[env] = step.ended(env) ? 0 : returns_[env];
  }
}

void RewardScaler::archive(const Archive& archive) {
  archive.array<float>("returns", returns_);
  moments_.archive(archive);
}

}  // namespace hone
