#pragma once

#include <atomic>
#include <cstdint>

namespace hone {

// How CUDA graphs have fared in one run, on all its threads.
struct GraphTally {
  // Updates and passes of a network that were launched as replayed graphs.
  std::atomic<std::int64_t> replays = 0;
  // After a capture has failed, nothing is captured or replayed.
  std::atomic<bool> failed = false;
};

}  // namespace hone
