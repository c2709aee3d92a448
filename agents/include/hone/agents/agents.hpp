#pragma once

#include <filesystem>
#include <hone/core/agent.hpp>
#include <memory>

namespace hone {

/// Loads a policy file of a built-in agent or a `Model`, whichever backend wrote it. Throws
/// InputError if the file is missing or damaged.
std::unique_ptr<Policy> load_policy(const std::filesystem::path& path, const Compute& compute = {});

}  // namespace hone
