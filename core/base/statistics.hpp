#pragma once

#include <iterator>
#include <span>

namespace hone {

struct Moments {
  double mean = 0;
  double variance = 0;  // with divisor n
};

// Of `measure(item)` over a range that is not empty.
template <class Range, class Measure>
Moments moments_of(const Range& items, Measure measure) {
  const auto count = static_cast<double>(std::size(items));
  double sum = 0;
  for (const auto& item : items) {
    sum += measure(item);
  }
  const double mean = sum / count;
  double squares = 0;
  for (const auto& item : items) {
    squares += (measure(item) - mean) * (measure(item) - mean);
  }
  return {mean, squares / count};
}

template <class Range>
Moments moments_of(const Range& numbers) {
  return moments_of(numbers, [](double number) { return number; });
}

// Of `count` samples with these moments, with divisor n - 1 as in PyTorch.
double sample_deviation(const Moments& moments, int count);

struct Interval {
  double low = 0;
  double high = 0;
};

inline double mean_of(std::span<const double> values) {
  return moments_of(values).mean;
}
// The mean of what is left without the lowest and the highest quarter, each rounded down.
double interquartile_mean(std::span<const double> values);

// The 95% percentile bootstrap interval of a statistic (Efron 1979), from 2,000 resamples. Every
// call draws the same resamples, so the edges of a band move smoothly along a curve.
Interval bootstrap(std::span<const double> values, double (*statistic)(std::span<const double>));

}  // namespace hone
