#pragma once

// Instances of a PettingZoo parallel environment, which python/hone_players.py steps.
//
// A snapshot has a flag for each player, which says whether it acted or is now present. If so, its
// record follows, with `present` in place of the ending for learning, and always with the mask of a
// masked role. These requests differ from those about one player:
//   reset  an index, a seed and the progress, for a snapshot
//   step   an index and the actions of all players in the instances from it on, for a snapshot each
//   info   an index
//   state  an index, for its state. From then on, each snapshot ends with the state too.

#include <hone/core/multi_agent_env.hpp>

#include "envs/gym/gym_link.hpp"

namespace hone {

struct ParallelTask {
  // `entry` is the reply to `describe`.
  explicit ParallelTask(const SortedJson& entry);

  MultiAgentEnvSpec spec;
  // For each role, where Python finds its masks.
  std::vector<std::string> mask_sources;
  bool draws = false;
};

// The `count` instances that Python has made behind `link`. Once each has had `begin_step`, one
// request steps them all.
std::vector<std::unique_ptr<MultiAgentEnv>> parallel_group(std::shared_ptr<const ParallelTask> task,
                                                           std::shared_ptr<GymLink> link,
                                                           int count);

}  // namespace hone
