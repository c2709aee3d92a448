#pragma once

#include <functional>
#include <hone/core/archive.hpp>
#include <vector>

namespace hone {

// Saves or restores the vector `field` of each of `items`, as two arrays. There are as many items
// on both sides.
template <class Items, class Field = std::identity>
void archive_ragged(const Archive& archive, Items& items, Field field = {}) {
  std::remove_cvref_t<std::invoke_result_t<Field, typename Items::value_type&>> joined;
  std::vector<std::uint64_t> ends;
  ends.reserve(items.size());
  for (auto& item : items) {
    const auto& part = std::invoke(field, item);
    joined.insert(joined.end(), part.begin(), part.end());
    ends.push_back(joined.size());
  }
  archive.vector("values", joined);
  archive.array<std::uint64_t>("ends", ends);
  if (!archive.is_loading()) {
    return;
  }
  archive.require(std::ranges::is_sorted(ends) && (ends.empty() || ends.back() == joined.size()),
                  "ends");
  for (std::size_t i = 0; i < ends.size(); ++i) {
    std::invoke(field, items[i])
        .assign(joined.data() + (i == 0 ? 0 : ends[i - 1]), joined.data() + ends[i]);
  }
}

}  // namespace hone
