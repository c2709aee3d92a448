#include "core/json.hpp"

#include <hone/core/error.hpp>

namespace hone {

nlohmann::json parse_json(std::string_view text) {
  const auto limit_depth = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    constexpr int deepest = 32;
    if (depth > deepest) {
      throw InputError("JSON is nested too deeply");
    }
    return true;
  };
  nlohmann::json json = nlohmann::json::parse(text, limit_depth, false);
  if (json.is_discarded()) {
    throw InputError("JSON is malformed");
  }
  return json;
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace hone
