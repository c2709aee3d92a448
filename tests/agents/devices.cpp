#include "tests/agents/devices.hpp"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstdlib>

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

struct Guard final : c10::impl::NoOpDeviceGuardImpl<at::kPrivateUse1> {
  at::Device exchangeDevice(at::Device /*device*/) const override { return simulated; }
  at::Device getDevice() const override { return simulated; }
  at::Stream getStream(at::Device /*device*/) const noexcept override { return stream; }
  at::Stream exchangeStream(at::Stream /*next*/) const noexcept override { return stream; }
  void record(void** /*event*/, const at::Stream& /*stream*/, at::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const at::Stream& /*stream*/) const override {}

  at::Stream stream{at::Stream::DEFAULT, simulated};
};

Tensor empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, &device_memory, simulated_keys, type.value_or(at::kFloat),
                                   format);
}

Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, strides, &device_memory, simulated_keys,
                                           type.value_or(at::kFloat));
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

Tensor copy_from(const Tensor& from, const Tensor& to, bool non_blocking) {
  if (!is_computing && from.is_cpu() && from.dim() > 0) {
    const bool is_pinned = from.storage().data_ptr().get_deleter() == &Memory::free_pinned;
    ++traffic().uploads;
    traffic().slow_uploads += is_pinned && non_blocking ? 0 : 1;
  }
  traffic().downloads += !is_computing && to.is_cpu() ? 1 : 0;
  const auto on_cpu = [](const Tensor& tensor) {
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.dtype());
  };
  if (to.numel() > 0) {
    on_cpu(to).copy_(on_cpu(from));
  }
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  return copy_from(from, resize(to, from.sizes(), {}), false);
}

// Replaces each tensor among the last `count` values.
void change_tensors(torch::jit::Stack& stack, std::size_t count,
                    const std::function<Tensor(const Tensor&)>& change) {
  for (c10::IValue& value : std::span(stack).last(count)) {
    if (value.isTensor() && value.toTensor().defined()) {
      value = change(value.toTensor());
    } else if (value.isTensorList()) {
      std::vector<Tensor> tensors = value.toTensorVector();
      std::ranges::transform(tensors, tensors.begin(), change);
      value = tensors;
    }
  }
}

void refuse_mixing(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  change_tensors(stack, op.schema().arguments().size(), [&](const Tensor& tensor) {
    TORCH_CHECK(!tensor.is_cpu() || tensor.dim() == 0, op.schema().name(), " mixes devices");
    return tensor;
  });
}

void compute(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  refuse_mixing(op, *stack);
  traffic().downloads += op.schema().name() == "aten::_local_scalar_dense" ? 1 : 0;
  const bool was_computing = std::exchange(is_computing, true);
  at::native::cpu_fallback(op, stack, true);
  is_computing = was_computing;
}

// For operators that would ask for kernels that only an accelerator has. Autograd follows the
// moves.
void compute_whole(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  refuse_mixing(op, *stack);
  change_tensors(*stack, op.schema().arguments().size(), [](const Tensor& x) { return x.cpu(); });
  op.callBoxed(stack);
  change_tensors(*stack, op.schema().returns().size(),
                 [](const Tensor& x) { return x.to(simulated); });
}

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
  for (const char* name : {"mse_loss", "smooth_l1_loss"}) {  // their generic forms warn
    own.impl(name, torch::CppFunction::makeFromBoxedFunction<compute>());
  }
  static torch::Library rest(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, "", 0);
  rest.fallback(torch::CppFunction::makeFromBoxedFunction<compute>());
  static torch::Library whole(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradPrivateUse1,
                              "", 0);
  for (const char* name : {"conv2d", "lstm.input", "lstm_cell", "gru.input", "gru_cell"}) {
    whole.impl(name, torch::CppFunction::makeFromBoxedFunction<compute_whole>());
  }
  return "simulated";
}

// The tests compare bits, and hold the GPU to the CPU's tolerances.
std::string make_cuda_exact() {
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", 0);
  at::globalContext().setDeterministicAlgorithms(true, true);
  return "cuda";
}

// Most tests call agents without a session, which would limit LibTorch's threads for them.
struct OneTorchThread final : testing::Environment {
  void SetUp() override { at::set_num_threads(1); }
};
const testing::Environment* const one_torch_thread =
    testing::AddGlobalTestEnvironment(new OneTorchThread);

}  // namespace

const std::string& accelerator() {
  static const std::string name =
      at::detail::getCUDAHooks().hasCUDA() ? make_cuda_exact() : add_simulated_device();
  return name;
}

Traffic& traffic() {
  static Traffic counts;
  return counts;
}

}  // namespace hone::test
