#include "agents/tensor/torch_scope.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>

#include <array>
#include <mutex>

#include "core/os/os.hpp"

namespace hone {
namespace {

// at::set_num_threads makes these two calls, but it also changes the count that the host's new
// threads start with, rebuilds a thread pool and empties oneDNN's cache. Each is null in a LibTorch
// that was built without that library.
struct ThreadCalls {
  void (*set_openmp)(int) = reinterpret_cast<void (*)(int)>(os::find_symbol("omp_set_num_threads"));
  int (*exchange_mkl)(int) =
      reinterpret_cast<int (*)(int)>(os::find_symbol("MKL_Set_Num_Threads_Local"));
};

const ThreadCalls& thread_calls() {
  static const ThreadCalls calls;
  return calls;
}

// cuDNN uses TF32 unless it is told not to. With its 10 bits of mantissa, a recurrent policy would
// learn on other numbers than it acted on. The setting is the whole process's, so it is held from
// the start of the first scope to the end of the last, and the first scope chooses it.
void count_cuda_scopes(int change, TorchScope::Cuda cuda) {
  static std::mutex mutex;
  static int scopes = 0;
  static std::array<at::Float32Precision, 3> outer{};
  constexpr std::array operations{at::Float32Op::MATMUL, at::Float32Op::CONV, at::Float32Op::RNN};
  const auto own =
      cuda == TorchScope::Cuda::tf32 ? at::Float32Precision::TF32 : at::Float32Precision::IEEE;
  const std::scoped_lock lock(mutex);
  const bool is_first = scopes == 0;
  scopes += change;
  at::Context& context = at::globalContext();
  for (std::size_t i = 0; (is_first || scopes == 0) && i < operations.size(); ++i) {
    if (is_first) {
      outer[i] = context.float32Precision(at::Float32Backend::CUDA, operations[i]);
    }
    context.setFloat32Precision(at::Float32Backend::CUDA, operations[i], is_first ? own : outer[i]);
  }
}

}  // namespace

// Asking for the count also lets LibTorch set a new thread up, which would undo what follows.
TorchScope::TorchScope(int threads, Cuda cuda)
    : outer_openmp_threads_(at::get_num_threads()), cuda_(cuda) {
  const auto& [set_openmp, exchange_mkl] = thread_calls();
  if (set_openmp != nullptr) {
    set_openmp(threads);
  }
  if (exchange_mkl != nullptr) {
    outer_mkl_threads_ = exchange_mkl(threads);
  }
  if (cuda != Cuda::unused) {
    count_cuda_scopes(1, cuda);
  }
}

TorchScope::~TorchScope() {
  const auto& [set_openmp, exchange_mkl] = thread_calls();
  if (set_openmp != nullptr) {
    set_openmp(outer_openmp_threads_);
  }
  if (exchange_mkl != nullptr) {
    exchange_mkl(outer_mkl_threads_);
  }
  if (cuda_ != Cuda::unused) {
    count_cuda_scopes(-1, cuda_);
  }
}

}  // namespace hone
