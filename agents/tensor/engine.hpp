#pragma once

#include <hone/core/agent.hpp>

#include "agents/tensor/tensor.hpp"
#include "agents/tensor/torch_scope.hpp"
#include "core/os/parallel.hpp"
#include "core/run/graph_tally.hpp"
#include "core/team/team.hpp"

namespace hone {

// A `Compute` with every choice made.
struct Engine {
  Backend backend = Backend::fused;
  at::Device device = at::kCPU;
  // Over which gradients and statistics are averaged.
  Team* team = &Team::alone();
  // LibTorch's.
  int threads = 1;
  TorchScope::Cuda cuda = TorchScope::Cuda::unused;
  // Null where graphs are turned off.
  std::shared_ptr<GraphTally> graphs;

  bool fused() const { return backend == Backend::fused; }
  bool uses_graphs() const { return graphs && !graphs->failed; }
  // For any thread that is about to call LibTorch.
  TorchScope scope() const { return TorchScope(threads, cuda); }
};

TorchScope::Cuda cuda_use_of(const Compute& compute);

// Throws InputError if the device is missing, cannot run a kernel, or does not go with the backend.
// `needs_torch` names the setting that the fused backend has no code for, if there is one.
Engine start_engine(const Compute& compute, const std::string& needs_torch = "");

// Calls `body(i)` for `count` pieces of work that do not depend on each other, such as the passes
// of two networks, and that cost `nanoseconds` each. On the fused backend they run at the same
// time, unless this is within a loop already, whose spare threads are better left to the layers.
template <class Body>
void side_by_side(const Engine& engine, int count, double nanoseconds, const Body& body) {
  const bool shares = engine.fused() && ThreadPool::here().depth == 0;
  for_each_item(count, shares ? nanoseconds : 0, body);
}

// Adds `addend` to `sum`, without LibTorch's dispatcher on the fused backend.
void accumulate(const Tensor& sum, const Tensor& addend, const Engine& engine);

}  // namespace hone
