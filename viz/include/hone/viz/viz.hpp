#pragma once

#include <filesystem>
#include <hone/core/env_factory.hpp>
#include <hone/core/policy.hpp>
#include <string>

namespace hone {

struct ShowOptions {
  std::string title{};
  /// Picks the episodes.
  std::uint64_t seed = 0;
};

/// Shows the policy at work until the window is closed. Call it on the main thread. Throws
/// InputError if there is no display.
void watch(const Policy& policy, const EnvFactory& env, const ShowOptions& options = {});

/// Writes one episode as a GIF or an MP4, or its middle as a PNG. It needs no display.
void record(const Policy& policy, const EnvFactory& env, const std::filesystem::path& path,
            const ShowOptions& options = {});

}  // namespace hone
