#include "core/hash.hpp"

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

}  // namespace hone
