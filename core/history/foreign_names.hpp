#pragma once

#include <filesystem>
#include <string>

namespace hone {

// Other toolkits' logs store no settings, so only their paths tell which of them are seeds of one
// experiment. This is the path, from the current folder, with an asterisk for each number of a
// seed.
std::string without_seeds(const std::filesystem::path& path);

}  // namespace hone
