#pragma once

#include <filesystem>
#include <hone/core/policy.hpp>
#include <string>

namespace hone {

struct ExportOptions {
  /// Starts every name in a C header. Made from the file's name unless given.
  std::string prefix{};
  /// Any text on where the policy is from, which the file carries.
  std::string source{};
};

/// Writes the whole deterministic policy as ONNX or as a C99 header, as the path's ending says. Of
/// `alphazero` that is the network without search. Throws InputError, with the setting's name, if
/// the format cannot express the network.
void export_policy(const Policy& policy, const std::filesystem::path& path,
                   const ExportOptions& options = {});

}  // namespace hone
