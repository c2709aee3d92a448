#pragma once

// The built-in environments, by name.

#include <hone/envs/envs.hpp>
#include <vector>

namespace hone {

struct EnvEntry {
  std::string_view id;
  std::string_view summary;
  std::unique_ptr<EnvFactory> (*factory)();
  // A user's environment may have had this name before Hone did, and keeps it. Every environment
  // that release 0.1 lacked is of this kind.
  bool shares_name = false;
};

// Those that this build has.
const std::vector<EnvEntry>& builtin_envs();

// Forgives letter case and a missing "-vN". Null if there is no such environment. A build without
// MuJoCo still finds its tasks, whose factories then throw InputError.
const EnvEntry* lookup_env(std::string_view name);
// The same, but throws InputError with the nearest name.
const EnvEntry& find_env(std::string_view name);

// Whether `open_env` would run code that the name itself picks, which is a plug-in or a Python
// module. A name from a file that the user has not written should not be opened then.
bool names_code(std::string_view name);

}  // namespace hone
