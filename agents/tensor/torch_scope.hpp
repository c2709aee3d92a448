#pragma once

namespace hone {

// Gives LibTorch the settings that Hone computes with, and puts the host program's own back when it
// ends. The thread count changes for the calling thread alone. Scopes nest, and cost nanoseconds.
class TorchScope {
 public:
  explicit TorchScope(int threads = 1, bool uses_cuda = false);
  TorchScope(const TorchScope&) = delete;
  TorchScope& operator=(const TorchScope&) = delete;
  ~TorchScope();

 private:
  int outer_openmp_threads_;
  int outer_mkl_threads_ = 0;
  bool uses_cuda_;
};

}  // namespace hone
