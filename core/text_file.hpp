#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace hone {

// Reads a text file as an editor may have saved it, and returns UTF-8 without a byte-order mark,
// with
// "\n" ending each line. Throws InputError if it cannot be read or is over `largest` bytes.
std::string read_text_file(const std::filesystem::path& path, std::uint64_t largest);

}  // namespace hone
