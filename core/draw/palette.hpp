#pragma once

// The colours that environments and windows share.

#include <hone/core/scene.hpp>

namespace hone::palette {

inline constexpr Color night = Color::hex(0x0f1626);
inline constexpr Color panel = Color::hex(0x172036);
inline constexpr Color horizon = Color::hex(0x4a62a3);
inline constexpr Color far_hills = Color::hex(0x2c3c68);
inline constexpr Color near_hills = Color::hex(0x243257);
inline constexpr Color ground = Color::hex(0x1a233d);
inline constexpr Color steel = Color::hex(0x56668f);
inline constexpr Color mist = Color::hex(0x9aa9cc);
inline constexpr Color cream = Color::hex(0xf4efe4);
inline constexpr Color orange = Color::hex(0xff9248);
inline constexpr Color rust = Color::hex(0xb8622f);
inline constexpr Color gold = Color::hex(0xffd166);
inline constexpr Color teal = Color::hex(0x4fd1c5);
inline constexpr Color sky = Color::hex(0x6cb4ff);
inline constexpr Color coral = Color::hex(0xff6b7a);

// `from` at 0, `to` at 1.
constexpr Color mix(Color from, Color to, double share) {
  const auto blend = [share](int a, int b) {
    return static_cast<std::uint8_t>(a + (b - a) * share);
  };
  return {blend(from.red, to.red), blend(from.green, to.green), blend(from.blue, to.blue),
          blend(from.alpha, to.alpha)};
}

}  // namespace hone::palette
