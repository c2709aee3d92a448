#pragma once

// For headers that only name the type, since the whole library is slow to compile.

#include <nlohmann/json_fwd.hpp>

namespace hone {

// Keeps keys in the order in which they were added, for output that people read.
using Json = nlohmann::ordered_json;

}  // namespace hone
