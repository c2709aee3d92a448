#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace hone {

// Reads a text file in UTF-8 or UTF-16. Returns UTF-8 without a byte-order mark, with "\n" ending
// each line. Throws InputError if it cannot be read or is over `largest` bytes.
std::string read_text_file(const std::filesystem::path& path, std::uint64_t largest);

}  // namespace hone
