#include "core/base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hone {

std::uint64_t hash_bytes(std::span<const std::string_view> parts) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const std::string_view part : parts) {
    XXH3_64bits_update(&state, part.data(), part.size());
  }
  return XXH3_64bits_digest(&state);
}

std::uint64_t hash_stream(const std::function<std::string_view()>& next) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (std::string_view part = next(); !part.empty(); part = next()) {
    XXH3_64bits_update(&state, part.data(), part.size());
  }
  return XXH3_64bits_digest(&state);
}

}  // namespace hone
