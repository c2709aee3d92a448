#pragma once

// The kinds of action that an agent can be limited to. Each function returns its argument.

#include <hone/core/space.hpp>

namespace hone {

// Throws InputError unless the space is a box with finite bounds.
Space require_bounded_box(const Space& action);
// Throws InputError unless the space is a single choice.
Space require_discrete(const Space& action);

}  // namespace hone
