#pragma once

// For headers that only name the types, since the whole library is slow to compile.

#include <nlohmann/json_fwd.hpp>

namespace hone {

template <class T, class = void>
struct JsonConverter;

template <template <class, class, class...> class Object>
using JsonWith = nlohmann::basic_json<Object, std::vector, std::string, bool, std::int64_t,
                                      std::uint64_t, double, std::allocator, JsonConverter>;

// Keeps keys in the order in which they were added, for output that people read.
using Json = JsonWith<nlohmann::ordered_map>;

// Keeps keys sorted, so that an object of a million keys is quick to read.
using SortedJson = JsonWith<std::map>;

}  // namespace hone
