#pragma once

// What the machine, a container or a batch job lets this process use.

#include <cstdint>
#include <filesystem>
#include <limits>

namespace hone::os {

// The cores that this process can keep busy: those that it may run on, or fewer under a quota.
int core_count();
// The number of the lowest core that it may run on.
int first_core();
// `requested`, or every core where that is 0.
inline int thread_count(int requested) {
  return requested > 0 ? requested : core_count();
}
// Warns, once, that `threads` are more than there are cores.
void warn_of_excess(int threads);

// The memory that this process could fill: the machine's, or less under a limit.
std::uint64_t memory_bytes();

struct Quota {
  double cores = std::numeric_limits<double>::infinity();
  double bytes = std::numeric_limits<double>::infinity();
};
// The tightest that Slurm, this process's control groups or their ancestors set. `root` has the
// folders proc and sys.
Quota read_quota(const std::filesystem::path& root);

}  // namespace hone::os
