#pragma once

#include "agents/buffers/shuffler.hpp"
#include "agents/preprocess/observation_encoder.hpp"
#include "core/eval/demonstrations.hpp"

namespace hone {

// Recorded steps as a network learns from them, in matrices with a row for each.
struct Examples {
  Tensor obs;
  Tensor actions;  // in the order and the units of an on-policy agent's samples
  Tensor masks;    // undefined where there is no mask

  int size() const { return static_cast<int>(actions.size(0)); }
  std::array<Tensor*, 3> tensors() { return {&obs, &actions, &masks}; }
};

// Demonstrations, split into episodes to learn from and episodes that are held out.
class DemonstrationBuffer {
 public:
  // `validation_fraction` is the fraction of the episodes. The split depends on `seed` alone, and
  // the order of learning on the rank too. Throws InputError if the team's ranks have different
  // data.
  DemonstrationBuffer(Demonstrations data, const EnvSpec& task, double validation_fraction,
                      std::uint64_t seed, Team& team);

  std::span<const int> training_rows() const { return training_; }
  std::span<const int> validation_rows() const { return validation_; }
  // Adds the observations of the training rows to the encoder's statistics.
  void fit(ObservationEncoder& encoder) const;

  // The next training rows. Each epoch has a new order, and a minibatch may span two.
  std::span<const int> draw(int count);
  // `stretched` are the elements of the action that the policy has between -1 and 1. The result is
  // valid until the next call.
  Examples& gather(std::span<const int> rows, const ObservationEncoder& encoder,
                   std::span<const int> stretched);

  // Loading throws InputError if the data is not what it was.
  void archive(const Archive& archive);

 private:
  void write_stack(int row, const ObservationEncoder& encoder, std::span<std::uint8_t> stack) const;
  void write_action(int row, std::span<const int> stretched, std::span<float> sample) const;

  Demonstrations data_;
  std::uint64_t hash_;
  Space action_;
  // The action's choices, and then its quantities.
  std::vector<int> sample_elements_;
  std::uint64_t order_seed_;
  std::vector<int> training_;
  std::vector<int> validation_;
  std::int64_t drawn_ = 0;
  // The epoch that `order_` is of.
  std::int64_t epoch_ = -1;
  std::vector<int> order_;
  Shuffler shuffle_;
  std::vector<int> minibatch_;
  Examples examples_;
};

}  // namespace hone
