#pragma once

#include <array>
#include <cstdint>
#include <hone/core/archive.hpp>
#include <span>
#include <vector>

namespace hone {

// A number for each of many slots, from which slots are drawn in proportion. Both take O(log n).
//
// It is a tree of sums with eight children to a node, which share half a cache line. A sum is
// always made anew from its children, so no error builds up.
class SumTree {
 public:
  explicit SumTree(std::int64_t slots);

  float total() const { return total_; }
  float at(int slot) const { return levels_.back()[slot / fan].values[slot % fan]; }
  // Where a slot is named twice, the later value stays.
  void set(std::span<const int> slots, std::span<const float> values);
  // For each of `masses`, from 0 to `total()`, the slot at which the running sum passes it. That is
  // never one with 0. It uses up the masses.
  void find(std::span<float> masses, std::span<int> slots) const;

  // Only the first `used` slots are kept.
  void archive(const Archive& archive, std::int64_t used);

 private:
  static constexpr unsigned fan = 8;
  struct alignas(fan * sizeof(float)) Node {
    std::array<float, fan> values{};

    float sum() const;
  };

  // From the root's single node down to the slots.
  std::vector<std::vector<Node>> levels_;
  float total_ = 0;
};

}  // namespace hone
