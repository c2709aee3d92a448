#include "core/io/release_0_1.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace hone {
namespace {

bool has_setting(const Config& config, std::string_view key) {
  return find_assignment(config.assignments, key) != nullptr;
}

}  // namespace

// The file lists every setting of its day, and none of those started with "run.".
bool is_of_release_0_1(const Config& config) {
  const auto is_later = [](const Assignment& setting) { return setting.key.starts_with("run."); };
  return has_setting(config, "torch_threads") && has_setting(config, "init_from") &&
         std::ranges::none_of(config.assignments, is_later);
}

void keep_network_of_release_0_1(Config& config, const std::string& origin) {
  const bool can_start_ppo =
      config.agent == "ppo" || config.agent == "a2c" || config.agent == "a3c";
  // Every run lists custom_network, so a file that has it and lacks the newer setting is 0.1's.
  if (can_start_ppo && has_setting(config, "custom_network") &&
      !has_setting(config, shared_extractor_key)) {
    config.assignments.push_back({std::string(shared_extractor_key), "false", origin});
  }
}

void keep_bridge_of_release_0_1(Config& config, const std::string& origin) {
  if (config.env.starts_with("gym:") && !has_setting(config, bridge_version_key)) {
    config.assignments.push_back({std::string(bridge_version_key), "1", origin});
  }
}

bool is_default_of_release_0_1(const Assignment& setting, std::string_view agent) {
  return (setting.key == bridge_version_key && setting.text == "1") ||
         (setting.key == shared_extractor_key && setting.text == "false") ||
         (agent == "qrdqn" && setting.key == "adam_eps" && parse_number(setting.text) == 0.01 / 32);
}

}  // namespace hone
