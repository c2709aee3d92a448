#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "agents/tensor/device_graph.hpp"

namespace hone::test {

// The simulated device's graph, under the rules of a CUDA graph. A capture computes nothing, and
// refuses what CUDA refuses. A replay runs the recorded operations on the same memory, with the
// host's numbers as they were. It throws if that memory has been freed.
class SimulatedGraph final : public DeviceGraph {
 public:
  using Kernel = void (*)(const c10::OperatorHandle&, torch::jit::Stack*);
  using Copy = void (*)(const at::Tensor& from, const at::Tensor& to);

  // The one that the calling thread is capturing, or null.
  static SimulatedGraph* capturing();

  void begin_capture() override;
  void end_capture() override;
  void replay() override;

  // Spoils the capture and throws, unless this is allowed.
  void require(bool allowed, const std::string& what);
  void require_own(const c10::Stream& stream);
  // Memory that is allocated during the capture lasts as long as the graph.
  void own(const at::Tensor& tensor);
  // Leaves tensors of the right shapes on the stack, with no values.
  void record(const c10::OperatorHandle& op, torch::jit::Stack& stack, Kernel kernel);
  void record(const at::Tensor& from, const at::Tensor& to, Copy copy);

 private:
  std::optional<c10::Stream> stream_;
  bool is_spoilt_ = false;
  std::vector<c10::Storage> pool_;
  std::vector<std::function<void()>> operations_;
};

// `value` with each defined tensor in it replaced.
c10::IValue with_tensors(const c10::IValue& value,
                         const std::function<at::Tensor(const at::Tensor&)>& change);

}  // namespace hone::test
