#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hone {

// Returns the path's ending in lower case. Throws InputError, before any work is spent on the file,
// if that is not one of `endings` or the file cannot be written.
std::string check_output(const std::filesystem::path& path,
                         const std::vector<std::string>& endings);

}  // namespace hone
