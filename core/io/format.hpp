#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace hone {

// Of policies, checkpoints and configs. It rises whenever an earlier Hone would misread a new file,
// and every earlier version must still load.
inline constexpr int format_version = 1;

// Why a file of that version cannot be read, or "" if it can.
inline std::string version_problem(std::string_view text) {
  const std::int64_t version = parse_integer(text).value_or(0);
  return version >= 1 && version <= format_version
             ? ""
             : concat("the format version is ", quote(text), ", and this Hone reads up to ",
                      format_version);
}

}  // namespace hone
