#pragma once

#include <hone/core/scene.hpp>
#include <string>
#include <vector>

namespace hone {

struct KeyHint {
  std::string key;
  std::string meaning;
};

// `content` above a strip that lists the keys, with `notice` laid over it where there is one.
Scene with_keys(const Scene& content, const std::vector<KeyHint>& keys, const std::string& notice);

}  // namespace hone
