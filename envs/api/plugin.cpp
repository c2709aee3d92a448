#include "envs/api/plugin.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <hone/core/plugin.hpp>
#include <locale>

#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "envs/api/registry.hpp"

namespace hone {
namespace {

// It must not pass for a path or a Gymnasium id, and goes into the names of files.
bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char letter) {
    return std::isalnum(letter, std::locale::classic()) || letter == '-' || letter == '_';
  };
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, is_plain);
}

std::unique_ptr<EnvFactory> factory_of(const Plugin& plugin) {
  if (plugin.multi_agent_env != nullptr) {
    return make_multi_agent_env_factory(plugin.multi_agent_env());
  }
  return plugin.game != nullptr ? make_game_factory(*plugin.game()) : plugin.env();
}

}  // namespace

bool is_plugin_path(std::string_view name) {
  return name.ends_with(".so");
}

OpenedEnv open_plugin(const std::string& path) {
  const auto refuse = [&](const auto&... cause) {
    throw InputError(concat("the plug-in ", quote(path), " ", cause...));
  };
  const auto* plugin = static_cast<const Plugin*>(os::load_symbol(path, "hone_plugin"));
  if (plugin == nullptr) {
    refuse("has no HONE_PLUGIN line, so it is no environment");
  }
  if (plugin->version != plugin_version) {
    refuse("has plug-in version ", plugin->version, ", and this Hone takes ", plugin_version,
           "; rebuild it against this Hone");
  }
  if (plugin->layout != Plugin().layout) {
    refuse("was built with another standard library, or other flags for it, than Hone");
  }
  const std::string name = plugin->name;
  if (!is_plain_name(name)) {
    refuse("is called ", quote(name), ", and a name is up to 100 letters, digits, - and _");
  }
  if (const EnvEntry* built_in = lookup_env(name); built_in != nullptr && !built_in->shares_name) {
    refuse("is called ", name, ", like a built-in environment; give it a name of its own");
  }
  return {name, "From the plug-in " + path, factory_of(*plugin)};
}

}  // namespace hone
