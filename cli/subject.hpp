#pragma once

// What the commands that play episodes work on: an environment, and mostly a run's policy.

#include <hone/core/policy.hpp>

#include "cli/options.hpp"
#include "core/run_folder.hpp"
#include "viz/stage/stage.hpp"

namespace hone {

// Which of a run's policies.
struct PolicyFlags {
  bool best = false;
  std::optional<std::int64_t> at;

  void declare(Flags& flags);

  struct Choice {
    std::filesystem::path path;
    std::string name;  // such as "best policy"
  };
  Choice choose(const RunFolder& folder) const;
};

// An environment alone.
struct EnvFlags {
  std::string name;
  std::vector<std::string> sets;
  std::optional<std::int64_t> seed;

  void declare(Flags& flags);
  // Its id and its factory.
  std::pair<std::string, std::unique_ptr<EnvFactory>> load() const;
};

struct Subject {
  std::string env_id;
  std::unique_ptr<EnvFactory> env;
  // Null where only an environment was named.
  std::unique_ptr<Policy> policy;
  std::string player;
  std::uint64_t seed = 0;
  bool stochastic = false;

  // Takes the policy. The subject must outlive the stage.
  Stage stage() { return {*env, std::move(policy), {env_id, player}, seed, stochastic}; }
};

struct SubjectFlags {
  std::string name;
  PolicyFlags policy;
  std::string env;
  std::vector<std::string> sets;
  std::optional<std::int64_t> seed;
  bool stochastic = false;
  ComputeFlags compute;

  void declare(Flags& flags, bool takes_env);
  Subject load_run() const;
  Subject load_run_or_env() const;
};

}  // namespace hone
