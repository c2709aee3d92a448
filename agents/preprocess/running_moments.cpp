#include "agents/preprocess/running_moments.hpp"

#include <cmath>

#include "core/os/parallel.hpp"

namespace hone {

RunningMoments::RunningMoments(int width)
    : mean_(width, 0), variance_(width, 1), scale_(width, 1) {}

void RunningMoments::add(std::span<const float> rows) {
  const std::size_t width = mean_.size();
  const auto count = static_cast<std::int64_t>(rows.size() / width);
  const auto added = static_cast<double>(count);
  for_each_range(width, 20 + 3 * added, [&](std::size_t first, std::size_t last) {
    for (std::size_t column = first; column < last; ++column) {
      const auto [mean, variance] =
          moments_in_blocks(count, [&](std::int64_t row) { return rows[row * width + column]; });
      merge(column, mean, variance * added, added);
    }
  });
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

void RunningMoments::pool(std::span<RunningMoments* const> copies) {
  RunningMoments pooled = *copies[0];
  for (const RunningMoments* other : copies.subspan(1)) {
    for (std::size_t column = 0; column < pooled.mean_.size(); ++column) {
      pooled.merge(column, other->mean_[column], other->variance_[column] * other->count_,
                   other->count_);
    }
    pooled.count_ += other->count_;
  }
  pooled.count_ *= 1.0 / static_cast<double>(copies.size());
  for (RunningMoments* copy : copies) {
    *copy = pooled;
  }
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
  const auto is_size = [](double number) { return std::isfinite(number) && number >= 0; };
  archive.require(std::ranges::all_of(mean_, [](double x) { return std::isfinite(x); }), "mean");
  archive.require(std::ranges::all_of(variance_, is_size) && std::ranges::all_of(scale_, is_size) &&
                      is_size(count_),
                  "variance");
}

}  // namespace hone
