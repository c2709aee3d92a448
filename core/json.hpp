#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace hone {

// Keeps keys in the order in which they were added, for output that people read.
using Json = nlohmann::ordered_json;

// Parses JSON that a program wrote. Throws InputError if it is malformed or nested too deeply for
// that. Its keys are sorted, which keeps an object of a million keys quick to read.
nlohmann::json parse_json(std::string_view text);

// One line, or indented lines where `indent` is given. Invalid UTF-8 is replaced.
std::string json_text(const Json& json, int indent = -1);

}  // namespace hone
