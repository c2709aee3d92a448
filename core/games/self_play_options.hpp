#pragma once

#include <hone/core/settings.hpp>

#include "core/base/text.hpp"

namespace hone {

// Whom an agent trains against in a game between two sides.
struct SelfPlayOptions {
  std::string opponent = "self";
  int pool_size = 16;
  std::int64_t pool_every = 10'000;

  bool plays_itself() const { return opponent == "self"; }
  bool operator==(const SelfPlayOptions&) const = default;

  // Whether `declare` adds the setting of that name.
  static bool has_setting(std::string_view name) {
    return name == "env.opponent" || name == "env.pool_size" || name == "env.pool_every";
  }

  void declare(Settings& settings) {
    const auto has_pool = [this] { return plays_itself(); };
    settings.add("opponent", opponent, "The opponent in training, or self for self-play");
    settings.add("pool_size", pool_size, "Size of self-play's pool of earlier policies")
        .between(1, 1000)
        .only_if(has_pool, "env.opponent=self");
    settings.add("pool_every", pool_every, "Steps between additions to the self-play pool")
        .at_least(1)
        .only_if(has_pool, "env.opponent=self");
  }
};

// The names in the setting "env.eval_opponents".
inline std::vector<std::string> opponents_in(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ',')) {
    names.emplace_back(trim(name));
  }
  return names;
}

}  // namespace hone
