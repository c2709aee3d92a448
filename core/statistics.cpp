#include "core/statistics.hpp"

#include <algorithm>
#include <hone/core/random.hpp>
#include <vector>

namespace hone {

Interval bootstrap_mean(std::span<const double> values) {
  constexpr int resamples = 2000;
  constexpr int tail = resamples / 40;
  const auto count = static_cast<int>(values.size());
  if (count == 1) {
    return {values[0], values[0]};
  }
  Rng rng;
  std::vector<double> means(resamples);
  for (double& mean : means) {
    for (int draw = 0; draw < count; ++draw) {
      mean += values[rng.below(count)];
    }
    mean /= count;
  }
  const auto at_rank = [&](int rank) {
    std::ranges::nth_element(means, means.begin() + rank);
    return means[rank];
  };
  return {at_rank(tail), at_rank(resamples - 1 - tail)};
}

}  // namespace hone
