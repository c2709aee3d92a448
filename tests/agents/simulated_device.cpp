#include "tests/agents/simulated_device.hpp"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/ScopeExit.h>

#include <deque>
#include <mutex>
#include <span>

#include "tests/agents/simulated_graph.hpp"

namespace hone::test {
namespace {

using at::Tensor;
const at::Device simulated(at::kPrivateUse1, 0);
constexpr c10::DispatchKeySet simulated_keys(c10::DispatchKey::PrivateUse1);

// Set while this file moves tensors for its own ends.
thread_local bool is_computing = false;

struct Memory final : c10::DeviceAllocator {
  explicit Memory(at::Device place) : device(place) {}

  at::DataPtr allocate(std::size_t bytes) override {
    if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
      graph->require(!device.is_cpu(), "allocating pinned memory");
    }
    void* data = c10::alloc_cpu(bytes);
    return {data, data, device.is_cpu() ? &free_pinned : &c10::free_cpu, device};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override {}
  void recordStream(const at::DataPtr& /*data*/, c10::Stream /*stream*/) override {}
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*index*/) override {
    return {};
  }
  void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}
  void resetPeakStats(c10::DeviceIndex /*index*/) override {}
  std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex /*index*/) override {
    return {500'000'000, 500'000'000};
  }
  static void free_pinned(void* data) { c10::free_cpu(data); }

  at::Device device;
};

Memory device_memory(simulated);
Memory pinned_memory(at::kCPU);

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(at::DeviceIndex /*index*/) const override { return true; }
  at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_memory; }
};

// Transfers that the host has not waited for, in the order of the stream.
class TransferQueue {
 public:
  // The device sees its values at once, so only its place matters.
  void add_upload() {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace_back();
  }

  void add_download(const Tensor& values, const Tensor& target) {
    const std::scoped_lock lock(mutex_);
    std::fill_n(static_cast<char*>(target.data_ptr()), target.nbytes(), -1);  // NaNs
    waiting_.emplace_back(values.clone(), target);
    ++traffic().under_way;
  }

  std::size_t end() {
    const std::scoped_lock lock(mutex_);
    return arrived_ + waiting_.size();
  }

  // For those before `position`. Returns whether any of them had yet to arrive.
  bool wait(std::size_t position) {
    const std::scoped_lock lock(mutex_);
    const bool waits = arrived_ < position;
    for (; arrived_ < position; ++arrived_) {
      if (const auto& [values, target] = waiting_.front(); values.defined()) {
        target.copy_(values);
        --traffic().under_way;
      }
      waiting_.pop_front();
    }
    return waits;
  }

 private:
  std::mutex mutex_;
  std::size_t arrived_ = 0;
  std::deque<std::pair<Tensor, Tensor>> waiting_;
};
TransferQueue transfer_queue;

void wait_for_device(std::optional<std::size_t> event = std::nullopt) {
  if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
    graph->require(false, "waiting for the device");
  }
  const bool waited = transfer_queue.wait(event.value_or(transfer_queue.end()));
  traffic().waits += waited || !event ? 1 : 0;
}

// An event is a position among the transfers. All streams share one order.
struct Guard final : c10::impl::NoOpDeviceGuardImpl<at::kPrivateUse1> {
  at::Device exchangeDevice(at::Device /*device*/) const override { return simulated; }
  at::Device getDevice() const override { return simulated; }
  at::Stream getStream(at::Device /*device*/) const noexcept override {
    return at::Stream(at::Stream::UNSAFE, simulated, current_stream);
  }
  at::Stream getNewStream(at::Device /*device*/, int /*priority*/) const override {
    return at::Stream(at::Stream::UNSAFE, simulated, 1);
  }
  at::Stream exchangeStream(at::Stream next) const noexcept override {
    return at::Stream(at::Stream::UNSAFE, simulated, std::exchange(current_stream, next.id()));
  }
  void record(void** event, const at::Stream& /*stream*/, at::DeviceIndex index,
              c10::EventFlag /*flag*/) const override {
    destroyEvent(std::exchange(*event, new std::size_t(transfer_queue.end())), index);
  }
  void destroyEvent(void* event, at::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<std::size_t*>(event);
  }
  void synchronizeEvent(void* event) const override {
    wait_for_device(*static_cast<std::size_t*>(event));
  }
  void block(void* /*event*/, const at::Stream& stream) const override {
    if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
      graph->require_own(stream);
    }
  }

  static inline thread_local c10::StreamId current_stream = 0;
};

Tensor fresh_memory(const Tensor& tensor) {
  if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
    graph->own(tensor);
  }
  return tensor;
}

Tensor empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return fresh_memory(at::detail::empty_generic(size, &device_memory, simulated_keys,
                                                type.value_or(at::kFloat), format));
}

Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return fresh_memory(at::detail::empty_strided_generic(size, strides, &device_memory,
                                                        simulated_keys, type.value_or(at::kFloat)));
}

const Tensor& resize(const Tensor& tensor, at::IntArrayRef size,
                     std::optional<at::MemoryFormat> /*format*/) {
  if (tensor.sizes() != size) {
    const Tensor fresh = empty(size, tensor.scalar_type(), {}, {}, {}, {});
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(size, fresh.strides(), 0);
  }
  return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): the operator's signature
}

Tensor seen_from_cpu(const Tensor& tensor) {
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.dtype());
}

void copy_now(const Tensor& from, const Tensor& to) {
  if (to.numel() > 0) {
    seen_from_cpu(to).copy_(seen_from_cpu(from));
  }
}

void count_launch() {
  ++traffic().launches;
  ++traffic().operations;
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool non_blocking) {
  const Tensor& other = from.is_cpu() ? from : to;
  const bool is_async =
      !other.is_cpu() ||
      (non_blocking && other.storage().data_ptr().get_deleter() == &Memory::free_pinned);
  if (is_computing) {
    copy_now(from, to);
  } else if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
    graph->require(is_async, from.is_cpu() ? "a copy from pageable memory" : "waiting for a copy");
    graph->record(from, to, copy_now);
  } else if (to.is_cpu() && is_async) {
    transfer_queue.add_download(seen_from_cpu(from), to);
  } else if (to.is_cpu()) {
    wait_for_device();
    copy_now(from, to);
  } else if (from.is_cpu()) {
    ++traffic().uploads;
    transfer_queue.add_upload();
    traffic().slow_uploads += is_async ? 0 : 1;
    copy_now(from, to);
  } else {
    count_launch();
    copy_now(from, to);
  }
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  return copy_from(from, resize(to, from.sizes(), {}), false);
}

void run_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  TORCH_CHECK(!traffic().lacks_kernels, "no kernel image is available\nwith advice on debugging");
  const auto done =
      c10::make_scope_exit([outer = std::exchange(is_computing, true)] { is_computing = outer; });
  at::native::cpu_fallback(op, stack, true);
}

void compute(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (const c10::IValue& argument : std::span(*stack).last(op.schema().arguments().size())) {
    with_tensors(argument, [&](const Tensor& tensor) {
      TORCH_CHECK(!tensor.is_cpu() || tensor.dim() == 0, op.schema().name(), " mixes devices");
      return tensor;
    });
  }
  if (SimulatedGraph* graph = SimulatedGraph::capturing()) {
    graph->record(op, *stack, run_kernel);
    return;
  }
  if (op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape)) {
    wait_for_device();
  } else {
    count_launch();
  }
  run_kernel(op, stack);
}

bool always_compatible(const Tensor& /*tensor*/, const Tensor& /*data*/) {
  return true;
}

// The next two stand for kernels that only an accelerator has. Their last results are workspaces.
std::tuple<Tensor, Tensor, Tensor> lstm_gates(const Tensor& by_input, const Tensor& by_state,
                                              const Tensor& cell,
                                              const std::optional<Tensor>& input_bias,
                                              const std::optional<Tensor>& state_bias) {
  const std::vector<Tensor> gates =
      (by_input + by_state + input_bias.value() + state_bias.value()).chunk(4, 1);
  const Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next, Tensor()};
}

std::tuple<Tensor, Tensor> gru_gates(const Tensor& by_input, const Tensor& by_state,
                                     const Tensor& state, const std::optional<Tensor>& input_bias,
                                     const std::optional<Tensor>& state_bias) {
  const std::vector<Tensor> x = (by_input + input_bias.value()).chunk(3, 1);
  const std::vector<Tensor> h = (by_state + state_bias.value()).chunk(3, 1);
  const Tensor candidate = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh();
  return {candidate + (x[1] + h[1]).sigmoid() * (state - candidate), Tensor()};
}

}  // namespace

std::string add_simulated_device() {
  static Hooks hooks;
  static const Guard guard;
  c10::register_privateuse1_backend("simulated");
  at::RegisterPrivateUse1HooksInterface(&hooks);
  c10::SetAllocator(at::kPrivateUse1, &device_memory);
  const c10::impl::DeviceGuardImplRegistrar registrar(at::kPrivateUse1, &guard);

  static torch::Library own(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, "", 0);
  own.impl("empty.memory_format", empty);
  own.impl("empty_strided", empty_strided);
  own.impl("resize_", resize);
  own.impl("_copy_from", copy_from);
  own.impl("_copy_from_and_resize", copy_from_and_resize);
  own.impl("as_strided", at::native::as_strided_tensorimpl);
  own.impl("view", at::native::view);
  own.impl("_reshape_alias", at::native::_reshape_alias);
  // The generic forms of the first two warn, and those of the others ask for further kernels.
  for (const char* name : {"mse_loss", "smooth_l1_loss", "convolution", "convolution_backward"}) {
    own.impl(name, torch::CppFunction::makeFromBoxedFunction<compute>());
  }
  static torch::Library rest(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, "", 0);
  rest.fallback(torch::CppFunction::makeFromBoxedFunction<compute>());
  static torch::Library whole(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradPrivateUse1,
                              "", 0);
  whole.impl("_thnn_fused_lstm_cell", lstm_gates);
  whole.impl("_thnn_fused_gru_cell", gru_gates);
  // LibTorch lets Tensor::set_data move a tensor from the CPU to CUDA, and asks about others.
  for (torch::Library* library : {&own, &whole}) {
    library->impl("_has_compatible_shallow_copy_type", always_compatible);
  }
  offer_graphs([] { return std::make_unique<SimulatedGraph>(); });
  return "simulated";
}

Traffic& traffic() {
  static Traffic counts;
  return counts;
}

}  // namespace hone::test
