#pragma once

#include <filesystem>
#include <hone/core/evaluate.hpp>

namespace hone {

struct TrajectoryOptions {
  int episodes = 1;
  // Over all episodes.
  std::optional<std::int64_t> steps;
  // These two are as in `EvalOptions`, and give the episodes that `evaluate` plays.
  std::uint64_t seed = 0;
  bool stochastic = false;
};

struct TrajectoryCounts {
  int episodes = 0;
  std::int64_t steps = 0;
};

// Replaces `path` with a table that has a row for each step. docs/files.md lists its columns. With
// no policy the actions are random.
TrajectoryCounts write_trajectories(const EnvFactory& env, Policy* policy,
                                    const std::filesystem::path& path,
                                    const TrajectoryOptions& options);

}  // namespace hone
