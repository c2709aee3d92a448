#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/io/json_fwd.hpp"

namespace hone {

// Other folders parse only through these two. The parser is slow to compile, and the linker might
// take their less optimised copy of it.

// Parses JSON that a program wrote. Throws InputError if it is malformed or nested too deeply for
// that. Its keys are sorted, which keeps an object of a million keys quick to read.
nlohmann::json parse_json(std::string_view text);

// The same with its keys in their order, for a short text.
Json parse_ordered_json(std::string_view text);

// One line, or indented lines where `indent` is given. Invalid UTF-8 is replaced.
std::string json_text(const Json& json, int indent = -1);

}  // namespace hone
