#pragma once

#include <hone/envs/envs.hpp>

namespace hone {

// Whether `name` is meant as a shared library.
bool is_plugin_path(std::string_view name);
// Runs its code, and keeps it loaded for good. Throws InputError if it is no plug-in for this Hone.
OpenedEnv open_plugin(const std::string& path);

}  // namespace hone
