#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace hone {

struct ReducedColors {
  std::vector<std::uint32_t> palette;  // 0xRRGGBB
  std::unordered_map<std::uint32_t, std::uint8_t> index_of;
};

// Picks at most `most` colours, up to 256, for a picture with these counts of each colour. It
// splits the group with the largest squared error along its worst channel, until there are enough
// (Wan, Wong and Prusinkiewicz 1988).
ReducedColors reduce_colors(const std::unordered_map<std::uint32_t, int>& counts, int most);

}  // namespace hone
