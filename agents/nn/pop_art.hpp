#pragma once

#include "agents/losses/temporal_difference.hpp"
#include "agents/nn/trainable.hpp"

namespace hone {

struct PopArtSettings {
  bool norm_return = false;
  double return_rate = 3e-4;
  double clip_return = 10;

  void declare(Settings& settings);
};

// Lets critics learn standardised returns. Whenever the statistics move, the critics' heads are
// changed to match, so that their values in the environment's units stay as they were (van Hasselt
// et al. 2016, "Learning values across many orders of magnitude").
class PopArt {
 public:
  // `critics` must outlive it.
  PopArt(const PopArtSettings& settings, Trainable& critics);

  ValueScale units() const { return units_; }
  // For critics whose weights were learned in these units.
  void assume(ValueScale units);

  // Learns from a column of targets, and returns them in the critics' new units, clipped. The
  // result is valid until the next call.
  Tensor normalize(const Tensor& targets);

  void archive(const Archive& archive);

 private:
  void change_units(ValueScale units);

  PopArtSettings settings_;
  Trainable& critics_;
  std::vector<ParameterLayout::Entry> weights_;
  std::vector<ParameterLayout::Entry> biases_;
  ValueScale units_;
  std::int64_t batches_ = 0;
  Tensor normalized_;
};

}  // namespace hone
