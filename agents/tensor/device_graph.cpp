// LibTorch 2.14 also has at::accelerator::Graph, but its CUDA library does not register with that.

#include "agents/tensor/device_graph.hpp"

#include <array>
#include <stdexcept>

#ifdef HONE_CUDA_GRAPHS
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>

namespace at::cuda {
// Null in a LibTorch that is too old to have it.
[[gnu::weak]] void clearCublasWorkspacesForStream(cudaStream_t stream);
}  // namespace at::cuda
#endif

namespace hone {
namespace {

#ifdef HONE_CUDA_GRAPHS
class CudaGraph final : public DeviceGraph {
 public:
  void begin_capture() override {
    // The memory of graphs that are gone cannot be reclaimed during a capture.
    c10::cuda::CUDACachingAllocator::emptyCache();
    // In this mode, what other threads do meanwhile cannot spoil the capture.
    graph_.capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
  }

  void end_capture() override {
    try {
      graph_.capture_end();
    } catch (const c10::Error&) {
      clean_up();
      throw;
    }
    // cuBLAS keeps a workspace for each stream, in the memory of the graph that first needed it.
    // Where LibTorch frees it with that graph, the next graph must get its own.
    if (at::cuda::clearCublasWorkspacesForStream != nullptr) {
      at::cuda::clearCublasWorkspacesForStream(c10::cuda::getCurrentCUDAStream());
    }
  }

  void replay() override { graph_.replay(); }

 private:
  // After a spoilt capture, LibTorch 2.11 leaves its allocators and its random generator as they
  // are during one. A later LibTorch has tidied up by itself, and refuses the first two steps.
  void clean_up() const {
    const std::array<std::function<void()>, 3> steps{
        [this] {
          c10::cuda::CUDACachingAllocator::endAllocateToPool(c10::cuda::current_device(), pool_);
        },
        [this] { at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool_); },
        [] {
          at::cuda::CUDAGraph empty;
          empty.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
          empty.capture_end();
        }};
    for (const std::function<void()>& step : steps) {
      try {
        step();
      } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the first error says why
      }
    }
  }

  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  at::cuda::CUDAGraph graph_;
};
#endif

std::function<std::unique_ptr<DeviceGraph>()>& offered_graphs() {
  static std::function<std::unique_ptr<DeviceGraph>()> make;
  return make;
}

}  // namespace

std::unique_ptr<DeviceGraph> make_device_graph(c10::DeviceType type) {
  if (type == c10::kCUDA) {
#ifdef HONE_CUDA_GRAPHS
    return std::make_unique<CudaGraph>();
#else
    throw std::runtime_error("this Hone was built without CUDA's headers");
#endif
  }
  if (!offered_graphs()) {
    throw std::runtime_error("the device has no graphs");
  }
  return offered_graphs()();
}

void offer_graphs(std::function<std::unique_ptr<DeviceGraph>()> make) {
  offered_graphs() = std::move(make);
}

}  // namespace hone
