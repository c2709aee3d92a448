#pragma once

// What train and resume have in common.

#include <functional>

#include "cli/common/names.hpp"
#include "cli/common/options.hpp"

namespace hone {

struct TrainingFlags {
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> stop_at;
  ComputeFlags compute;
  bool watch = false;
  std::optional<double> pace;
  bool json = false;
  // As it must be named again, where it is the user's own code.
  std::string env;

  void declare(Flags& flags);
};

// A folder that this process holds.
struct HeldFolder {
  RunFolder folder;
  os::FolderLock lock;
};

struct TrainingStart {
  bool resume = false;
  // Called on rank 0, and only once all input has been checked, so that bad input leaves nothing
  // behind.
  std::function<HeldFolder()> hold_folder;
};

// Trains, scores the result and reports it. Returns the exit status.
int train(Experiment& experiment, const TrainingFlags& flags, Team& team,
          const TrainingStart& start);

}  // namespace hone
