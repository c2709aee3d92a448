#pragma once

// Settings as JSON: presets, the files that --config takes, and a run's config.json.

#include <filesystem>
#include <hone/core/settings.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/json_fwd.hpp"

namespace hone {

inline constexpr std::uint64_t largest_config = 1'000'000;

// What follows it is an option of the environment, as evaluation has it.
inline constexpr std::string_view eval_env_prefix = "run.eval_env.";

struct Config {
  // The agent and the environment, where the file names them.
  std::string agent;
  std::string env;
  std::vector<Assignment> assignments;
};

// Takes one JSON object, with comments allowed. {"env": {"gravity": -5}} sets env.gravity. Throws
// an InputError that names `origin` and the line.
Config parse_config(std::string_view text, const std::string& origin);
Config read_config(const std::filesystem::path& path);
// The same for a run's own config.json, which must name both.
Config read_run_config(const std::filesystem::path& path);

// Every value of such an object as it stands, with the keys on its path joined by dots. The
// elements of the top-level list `table` are objects too, whose keys are their numbers.
std::vector<Assignment> parse_entries(std::string_view text, const std::string& origin,
                                      const std::string& table);

// The contents of config.json.
std::string config_text(const std::string& agent, const std::string& env, const Settings& settings);

// The last one of that key, or null.
const Assignment* find_assignment(const std::vector<Assignment>& assignments, std::string_view key);

Json to_json(const Setting& setting);

// Splits "KEY=VALUE".
Assignment parse_assignment(std::string_view text, const std::string& origin);
std::vector<Assignment> parse_assignments(const std::vector<std::string>& texts,
                                          const std::string& origin);

}  // namespace hone
