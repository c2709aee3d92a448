#pragma once

#include <thread>

#include "agents/tensor/engine.hpp"
#include "agents/tensor/transfer.hpp"

namespace hone {

// One place in the code that runs a function where the weights are, such as an update.
//
// On the CPU it simply calls the function. On a device it uploads the inputs in one copy, and does
// not wait. It calls the function directly at first, so that libraries can set themselves up, and
// from then on replays a graph of it. Such a function keeps to these rules:
// - It is the same function at each call. All that changes is in tensors, and no random number is
//   drawn inside it. Where it branches, each way has its own `branch`.
// - Besides its inputs it reads only tensors that are never replaced, such as the parameters.
// - It never waits for the device, and makes no tensor from the host's memory.
// - Results leave through `Downloads` or `UpdateMetrics`, and other host code is in `on_every_run`.
class DeviceCall {
 public:
  // Each shape of the inputs has a graph of its own. Where the number of rows keeps changing, rows
  // of zeros bring it up to one of a few sizes, and the results then have as many. Under
  // `growing` that size never falls, which spares a short-lived caller most captures.
  enum class Rows : std::uint8_t { exact, padded, growing };

  explicit DeviceCall(Engine engine, Rows rows = Rows::exact)
      : engine_(std::move(engine)), rows_(rows) {}

  // Calls `body(inputs)`. They are on the host: an array of tensors, or a struct whose method
  // `tensors` points to each.
  template <class Arguments, class Body>
  void operator()(Arguments& inputs, const Body& body, int branch = 0) {
    if (engine_.device.is_cpu()) {
      body(std::as_const(inputs));
      return;
    }
    run(tensors_in(inputs), branch, [&](const UploadBlock& block) {
      Arguments uploaded = inputs;
      block.substitute(tensors_in(uploaded));
      body(std::as_const(uploaded));
    });
  }

  // For a function without inputs.
  template <class Body>
  void operator()(const Body& body) {
    std::array<Tensor, 0> none{};
    (*this)(none, [&](const auto& /*inputs*/) { body(); });
  }

 private:
  struct Variant {
    int branch = 0;
    UploadBlock block;
    // In a row, by this thread. cuBLAS and cuDNN set themselves up for each.
    int direct_calls = 0;
    std::thread::id caller;
    std::unique_ptr<Recording> recording;
  };

  template <class Arguments>
  static auto tensors_in(Arguments& inputs) {
    return inputs.tensors();
  }
  template <std::size_t Count>
  static auto tensors_in(std::array<Tensor, Count>& inputs) {
    return std::apply([](auto&... each) { return std::array<Tensor*, Count>{&each...}; }, inputs);
  }

  void run(UploadBlock::Tensors inputs, int branch,
           const std::function<void(const UploadBlock&)>& body);
  Variant& variant_for(UploadBlock::Tensors inputs, int branch);
  void limit_pinned_memory(std::int64_t bytes);
  void record(Variant& variant, const std::function<void()>& body) const;

  Engine engine_;
  Rows rows_;
  std::int64_t least_rows_ = 0;
  std::vector<Variant> variants_;
  // The ends of the latest large uploads.
  std::vector<c10::Event> uploads_;
};

}  // namespace hone
