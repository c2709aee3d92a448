#pragma once

// A device that computes on the CPU but has tensors of its own. Like a GPU it refuses to mix them
// with the CPU's, and a download that nobody has waited for has not arrived.

#include <atomic>
#include <string>

namespace hone::test {

// Returns its name.
std::string add_simulated_device();

// What the host has asked of it.
struct Traffic {
  std::atomic<int> uploads = 0;
  // Those that came from pageable memory, or that the CPU waited for.
  std::atomic<int> slow_uploads = 0;
  std::atomic<int> waits = 0;
  // Kernels and copies on the device, in graphs or not. Views and allocations are neither.
  std::atomic<int> operations = 0;
  // Graphs, and operations outside any.
  std::atomic<int> launches = 0;
  // Not a count over time: the downloads that have been started and not waited for.
  std::atomic<int> under_way = 0;
  // Makes every kernel fail, as on a GPU that is too old.
  std::atomic<bool> lacks_kernels = false;
};
Traffic& traffic();

}  // namespace hone::test
