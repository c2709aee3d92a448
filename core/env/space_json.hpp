#pragma once

// A space as policy files and the Gymnasium bridge describe it. JSON has no infinity, so the bounds
// of its boxes travel beside it, one box after another.

#include <hone/core/space.hpp>

#include "core/io/json_fwd.hpp"

namespace hone {

struct BoxBounds {
  std::vector<float> low;
  std::vector<float> high;
};

// Adds to `bounds`.
SortedJson space_to_json(const Space& space, BoxBounds& bounds);
// Throws InputError unless the bounds are just those that it needs.
Space space_from_json(const SortedJson& entry, const BoxBounds& bounds);

}  // namespace hone
