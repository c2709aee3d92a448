#pragma once

#include <span>
#include <vector>

#include "agents/nn/tensor.hpp"

namespace hone {

struct SampleShape {
  int obs = 0;
  int actions = 0;
  int mask = 0;  // 0 where there is no mask
};

// On-policy experience, as matrices with a row per sample.
struct Samples {
  Samples() = default;
  Samples(std::int64_t rows, const SampleShape& shape);

  int size() const { return static_cast<int>(obs.size(0)); }
  // Becomes the given rows of `source`.
  void gather(const Samples& source, std::span<const int> rows);
  Samples to(at::Device device) const;

  Tensor obs;      // as the networks saw them
  Tensor actions;  // as sampled, before clipping
  Tensor masks;    // undefined where there is no mask
  Tensor log_probabilities;
  Tensor values;
  Tensor advantages;
  Tensor returns;
};

// `steps` steps of `envs` environments. Row step * envs + env holds a sample.
struct Rollout : Samples {
  // Throws InputError if it would not fit in memory.
  Rollout(int step_count, int env_count, const SampleShape& shape);

  // Fills `advantages` by generalised advantage estimation (Schulman et al. 2016), and `returns`.
  void estimate_advantages(double gamma, double lambda);
  // The share of the variance of `returns` that `values` accounts for; NaN where there is none.
  double explained_variance() const;

  int steps;
  int envs;
  std::vector<float> rewards;
  std::vector<std::uint8_t> ended;
  // In rows where an episode ended: the value of its final observation if truncated, else 0.
  std::vector<float> final_values;
  // The value of what each environment shows after the last step.
  std::vector<float> last_values;
};

}  // namespace hone
