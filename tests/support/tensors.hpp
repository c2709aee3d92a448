#pragma once

#include "agents/nn/parameters.hpp"
#include "agents/tensor/transfer.hpp"
#include "agents/tensor/update_metrics.hpp"
#include "tests/support/agents.hpp"

namespace hone::test {

inline Tensor matrix(std::int64_t columns, std::span<const float> values) {
  Tensor result = host_matrix(std::ssize(values) / columns, columns);
  std::ranges::copy(values, elements(result).begin());
  return result;
}

inline Tensor matrix(std::int64_t columns, std::initializer_list<float> values) {
  return matrix(columns, std::span(values.begin(), values.size()));
}

inline Tensor normal_matrix(std::int64_t rows, std::int64_t columns, Rng& rng, double scale = 1) {
  Tensor result = host_matrix(rows, columns);
  std::ranges::generate(elements(result), [&] { return static_cast<float>(scale * rng.normal()); });
  return result;
}

inline Tensor mask_matrix(std::int64_t columns, std::initializer_list<float> values) {
  return matrix(columns, values).to(at::kByte);
}

inline std::vector<float> values_of(const Tensor& tensor) {
  return listed(elements(to_host(tensor).contiguous()));
}

// No element differs by more than `tolerance`.
inline testing::AssertionResult is_within(const Tensor& actual, const Tensor& expected,
                                          double tolerance) {
  if (actual.numel() != expected.numel()) {
    return testing::AssertionFailure() << "sizes " << actual.sizes() << " and " << expected.sizes();
  }
  const auto gap =
      to_host(actual).flatten().sub(to_host(expected).flatten()).abs().max().item<double>();
  return gap <= tolerance
             ? testing::AssertionSuccess()
             : testing::AssertionFailure() << "off by " << gap << ", over " << tolerance;
}

// The same, as a share of the largest expected element.
inline testing::AssertionResult is_relatively_within(const Tensor& actual, const Tensor& expected,
                                                     double share) {
  return is_within(actual, expected, share * expected.abs().max().item<double>());
}

// Everything that the updates logged since the last call.
inline std::map<std::string, double> take_metrics(UpdateMetrics& metrics) {
  Progress progress;
  metrics.report(progress.metrics);
  return take_metrics(progress);
}

inline Engine engine_of(Backend backend) {
  return start_engine({backend});
}

}  // namespace hone::test
