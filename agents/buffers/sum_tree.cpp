#include "agents/buffers/sum_tree.hpp"

#include <cmath>
#include <numeric>

namespace hone {

float SumTree::Node::sum() const {
  const auto& [a, b, c, d, e, f, g, h] = values;
  return ((a + e) + (c + g)) + ((b + f) + (d + h));
}

SumTree::SumTree(std::int64_t slots) {
  do {
    slots = (slots + fan - 1) / fan;
    levels_.emplace(levels_.begin(), slots);
  } while (slots > 1);
}

// Here and in `find`, all slots go through a level before any goes on, so that their cache misses
// overlap.
void SumTree::set(std::span<const int> slots, std::span<const float> values) {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const unsigned slot = slots[i];
    levels_.back()[slot / fan].values[slot % fan] = values[i];
  }
  unsigned shift = 3;
  for (std::size_t level = levels_.size() - 1; level > 0; --level, shift += 3) {
    const Node* below = levels_[level].data();
    Node* above = levels_[level - 1].data();
    for (const unsigned slot : slots) {
      const unsigned node = slot >> shift;
      above[node / fan].values[node % fan] = below[node].sum();
    }
  }
  total_ = levels_[0][0].sum();
}

void SumTree::find(std::span<float> masses, std::span<int> slots) const {
  std::ranges::fill(slots, 0);
  for (const std::vector<Node>& level : levels_) {
    for (const int node : slots) {
      __builtin_prefetch(&level[node]);
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const std::array<float, fan>& values = level[slots[i]].values;
      std::array<float, fan> before{};
      unsigned child = 0;
      for (unsigned next = 1; next < fan; ++next) {
        before[next] = before[next - 1] + values[next - 1];
        child += before[next] <= masses[i] ? 1 : 0;
      }
      while (values[child] == 0 && child > 0) {  // rounding can carry a mass past the last
        --child;
      }
      masses[i] -= before[child];
      slots[i] = static_cast<int>(slots[i] * fan + child);
    }
  }
}

void SumTree::archive(const Archive& archive, std::int64_t used) {
  std::vector<int> slots(used);
  std::iota(slots.begin(), slots.end(), 0);
  std::vector<float> values(used);
  std::ranges::transform(slots, values.begin(), [this](int slot) { return at(slot); });
  archive.array<float>("values", values);
  if (archive.is_loading()) {
    set(slots, values);
    archive.require(std::isfinite(total_) && std::ranges::min(values) >= 0, "values");
  }
}

}  // namespace hone
