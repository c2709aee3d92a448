#pragma once

#include <hone/core/env_factory.hpp>
#include <memory>
#include <string_view>
#include <vector>

namespace hone {

struct EnvEntry {
  std::string_view id;
  std::string_view summary;
  std::unique_ptr<EnvFactory> (*factory)();
};

const std::vector<EnvEntry>& builtin_envs();

/// Forgives letter case and a missing "-vN". Null if there is no such environment.
const EnvEntry* lookup_env(std::string_view name);
/// The same, but throws InputError with the nearest name.
const EnvEntry& find_env(std::string_view name);

}  // namespace hone
