#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace hone {

// The 64-bit XXH3 hash of the parts, joined. It finds damage, not forgery.
std::uint64_t hash_bytes(std::span<const std::string_view> parts);
// The same for what `next` gives, until that is empty.
std::uint64_t hash_stream(const std::function<std::string_view()>& next);

template <class T>
std::string_view as_chars(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace hone
