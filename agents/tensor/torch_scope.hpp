#pragma once

#include <c10/util/Exception.h>

#include <cstdint>

namespace hone {

// Gives LibTorch the settings that Hone computes with, and puts the host program's own back when it
// ends. The thread count changes for the calling thread alone. Scopes nest, and cost nanoseconds.
class TorchScope {
 public:
  // The precision of products and convolutions on a GPU.
  enum class Cuda : std::uint8_t { unused, exact, tf32 };

  explicit TorchScope(int threads = 1, Cuda cuda = Cuda::unused);
  TorchScope(const TorchScope&) = delete;
  TorchScope& operator=(const TorchScope&) = delete;
  ~TorchScope();

 private:
  int outer_openmp_threads_;
  int outer_mkl_threads_ = 0;
  Cuda cuda_;
};

// While it lives, LibTorch's warnings on the calling thread are dropped.
class QuietTorch final : c10::WarningHandler {
 public:
  QuietTorch() : guard_(this) {}

 private:
  void process(const c10::Warning& /*warning*/) override {}

  c10::WarningUtils::WarningHandlerGuard guard_;
};

}  // namespace hone
