#pragma once

// PettingZoo's parallel environments, stepped in Python.

#include <hone/core/multi_agent_env.hpp>
#include <optional>
#include <string>

namespace hone {

class GymLink;

inline constexpr std::string_view pettingzoo_prefix = "pettingzoo:";

// What follows that prefix, in any letter case.
std::optional<std::string> pettingzoo_module_in(std::string_view name);

// Makes that module's `parallel_env` in worker processes. Python starts only once an instance is
// asked for. Throws InputError unless `module` could be the name of one.
std::unique_ptr<MultiAgentEnvMaker> pettingzoo_maker(const std::string& module);

// The instances of one batch, which exist already behind `link`.
std::unique_ptr<MultiAgentEnvMaker> pettingzoo_objects(std::shared_ptr<GymLink> link);

}  // namespace hone
