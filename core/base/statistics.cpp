#include "core/base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <hone/core/random.hpp>
#include <vector>

namespace hone {

double sample_deviation(const Moments& moments, int count) {
  return std::sqrt(moments.variance * count / (count - 1));
}

double interquartile_mean(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const std::size_t cut = sorted.size() / 4;
  return mean_of(std::span(sorted).subspan(cut, sorted.size() - 2 * cut));
}

Interval bootstrap(std::span<const double> values, double (*statistic)(std::span<const double>)) {
  constexpr int resamples = 2000;
  constexpr int tail = resamples / 40;
  const auto count = static_cast<int>(values.size());
  if (count == 1) {
    return {values[0], values[0]};
  }
  Rng rng;
  std::vector<double> estimates(resamples);
  std::vector<double> resample(count);
  for (double& estimate : estimates) {
    std::ranges::generate(resample, [&] { return values[rng.below(count)]; });
    estimate = statistic(resample);
  }
  const auto at_rank = [&](int rank) {
    std::ranges::nth_element(estimates, estimates.begin() + rank);
    return estimates[rank];
  };
  return {at_rank(tail), at_rank(resamples - 1 - tail)};
}

}  // namespace hone
