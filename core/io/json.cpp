#include "core/io/json.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {

namespace {

// The parser could tell the depth to a callback, but then takes quadratic time over a list of
// objects.
void limit_depth(std::string_view text) {
  constexpr int deepest = 32;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (in_string) {
      i += letter == '\\' ? 1 : 0;
      in_string = letter != '"';
    } else if (letter == '"') {
      in_string = true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > deepest) {
      throw InputError("JSON is nested too deeply");
    }
  }
}

template <class Result>
Result parse_as(std::string_view text) {
  limit_depth(text);
  Result json = Result::parse(text, nullptr, false);
  if (json.is_discarded()) {
    throw InputError("JSON is malformed");
  }
  return json;
}

}  // namespace

void refuse_as_integer(double number) {
  throw InputError(concat(shortest(number), " is not a whole number in the range that is allowed"));
}

SortedJson parse_json(std::string_view text) {
  return parse_as<SortedJson>(text);
}

Json parse_ordered_json(std::string_view text) {
  return parse_as<Json>(text);
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace hone
