#pragma once

// What the config.json of a run of release 0.1 means today.

#include "core/io/config.hpp"

namespace hone {

// The setting that keeps a run on a Gymnasium task as it was trained.
inline constexpr std::string_view bridge_version_key = "env.bridge_version";
// Release 0.1 lacked it, and a preset now turns it on.
inline constexpr std::string_view shared_extractor_key = "share_features_extractor";

// Whether release 0.1 wrote it as the config.json of a run.
bool is_of_release_0_1(const Config& config);

// Such a run keeps its network, whatever today's preset says.
void keep_network_of_release_0_1(Config& config, const std::string& origin);
// It also goes on with the Gymnasium task as it was trained on it.
void keep_bridge_of_release_0_1(Config& config, const std::string& origin);

// Whether the setting has the value that release 0.1 gave it, where a new run gets another.
bool is_default_of_release_0_1(const Assignment& setting, std::string_view agent);

}  // namespace hone
