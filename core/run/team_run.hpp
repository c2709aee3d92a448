#pragma once

// A run on several ranks. Rank 0 runs the run loop and writes the logs. The others only advance
// their agents, and save them when it does.

#include "core/run/run_folder.hpp"
#include "core/run/run_plan.hpp"

namespace hone {

// What happens before the next round. It does if any rank asks for it.
struct RoundRequests {
  bool stop = false;
  bool save = false;
  // A stop signal is the reason.
  bool interrupted = false;
  // Rank 0 evaluates, in place of the round.
  bool evaluate = false;
};
RoundRequests agree(Team& team, const RoundRequests& own);

// Throws InputError if the environment cannot exist once for each rank.
void require_instance_for_each(const Team& team, const EnvSpec& env);

// Gives each rank the episodes of all, in the order of the ranks.
void share_episodes(Team& team, Progress& progress);

// A checkpoint is the parts of the other ranks, named by its step, and then rank 0's file, which
// makes them count, and which `write` writes. Throws if the ranks' policies have come apart.
void commit_checkpoint(Team& team, const Policy& policy, const std::function<void()>& write);
// Saves or checks the size of the team, and tells it the step to go on from.
void archive_team(Team& team, const Archive& archive, std::int64_t steps);

// What the run loop is on any rank but 0.
void follow(Agent& agent, const RunFolder& folder, const RunPlan& plan, bool resume);

// Every rank calls it once it has tried to load its part, and all throw the first problem. So rank
// 0 changes no file unless all have loaded, and it can release the folder.
void require_all_loaded(Team& team, const std::string& own_problem = "");

}  // namespace hone
