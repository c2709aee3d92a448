#pragma once

#include "agents/buffers/replay_buffer.hpp"

namespace hone {

enum class TdLossKind : std::uint8_t { huber, squared };

// An affine map from a network's outputs to the environment's units.
struct ValueScale {
  double scale = 1;
  double shift = 0;
};

struct TdLoss {
  double value = 0;
  // The mean of the predictions that were compared.
  double prediction = 0;
  Tensor gradient;
  // For each row, what its priority follows from.
  Tensor errors;
};

// The mean size of each row's error over several losses, for prioritised replay.
class RowErrors {
 public:
  void clear() { count_ = 0; }
  // Does nothing for a batch that was drawn uniformly.
  void add(const TdLoss& loss, const Batch& batch);
  std::span<const float> means() const { return means_; }

 private:
  std::vector<float> means_;
  int count_ = 0;
};

// A column with the index of each row's highest legal score. `masks` may be undefined.
Tensor best_legal(const Tensor& scores, const Tensor& masks);

// Targets and losses of value learning. It holds only scratch memory, and a result stays valid
// until the method that gave it is called again. Columns are matrices of width 1.
class TemporalDifference {
 public:
  explicit TemporalDifference(const Engine& engine);

  // A column of `next_q` at the legal action that `chooser` rates highest.
  const Tensor& greedy_values(const Batch& batch, const Tensor& chooser, const Tensor& next_q);

  // reward + discount * (value - temperature * log_probability), where `next_values` gives the
  // value through `units`. The log-probabilities may be undefined.
  const Tensor& targets(const Batch& batch, const Tensor& next_values, ValueScale units = {},
                        const Tensor& log_probabilities = {}, double temperature = 0);

  // `weight` times the mean Huber loss (with threshold 1) or squared error. `actions` picks a
  // column of `predictions` for each row, and is undefined where there is just one. `row_weights`
  // is a column, or undefined for ones.
  const TdLoss& loss(const Tensor& predictions, const Tensor& actions, const Tensor& targets,
                     TdLossKind kind, double weight = 1, const Tensor& row_weights = {});

 private:
  void loss_by_autograd(const Tensor& predictions, const Tensor& actions, const Tensor& targets,
                        TdLossKind kind, double weight, const Tensor& row_weights);

  Engine engine_;
  Tensor greedy_values_;
  Tensor targets_;
  TdLoss loss_;
};

}  // namespace hone
