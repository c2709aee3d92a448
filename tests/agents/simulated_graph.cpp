#include "tests/agents/simulated_graph.hpp"

#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/ScopeExit.h>

#include <cstring>
#include <span>

#include "tests/agents/simulated_device.hpp"

namespace hone::test {
namespace {

thread_local SimulatedGraph* graph_in_capture = nullptr;

c10::Stream stream_in_use() {
  return c10::impl::VirtualGuardImpl(at::kPrivateUse1).getStream({at::kPrivateUse1, 0});
}

// Where a tensor was. Like a kernel's argument, it does not keep that memory alive.
class Address {
 public:
  explicit Address(const at::Tensor& tensor)
      : storage_(tensor.storage().getWeakStorageImpl()),
        keys_(tensor.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1),
        type_(tensor.dtype()),
        sizes_(tensor.sizes()),
        strides_(tensor.strides()),
        offset_(tensor.storage_offset()) {}

  at::Tensor tensor() const {
    const auto storage = storage_.lock();
    TORCH_CHECK(storage, "a graph uses memory that has been freed");
    return in(c10::Storage(storage));
  }

  // Of the same layout, elsewhere. Zeros are valid indices too.
  at::Tensor zeros() const {
    const c10::Storage original = tensor().storage();
    const c10::Storage fresh(c10::Storage::use_byte_size_t(), original.nbytes(),
                             original.allocator());
    std::fill_n(static_cast<char*>(fresh.mutable_data()), fresh.nbytes(), 0);
    return in(fresh);
  }

 private:
  at::Tensor in(c10::Storage storage) const {
    auto result = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys_, type_);
    result.unsafeGetTensorImpl()->set_sizes_and_strides(sizes_, strides_, offset_);
    return result;
  }

  c10::weak_intrusive_ptr<c10::StorageImpl> storage_;
  c10::DispatchKeySet keys_;
  caffe2::TypeMeta type_;
  at::DimVector sizes_;
  at::DimVector strides_;
  std::int64_t offset_;
};

// An operation's arguments, with addresses in place of the device's tensors. A scalar from the host
// is frozen.
class FrozenArguments {
 public:
  explicit FrozenArguments(std::span<const c10::IValue> arguments) {
    for (const c10::IValue& argument : arguments) {
      values_.push_back(with_tensors(argument, [this](const at::Tensor& tensor) {
        if (tensor.is_cpu()) {
          return tensor.unsafeGetTensorImpl()->is_wrapped_number() ? tensor : tensor.clone();
        }
        addresses_.emplace_back(tensor);
        return addresses_.back().zeros();
      }));
    }
  }

  torch::jit::Stack with(at::Tensor (Address::*find)() const) const {
    torch::jit::Stack stack;
    auto next = addresses_.begin();
    for (const c10::IValue& value : values_) {
      stack.push_back(with_tensors(value, [&](const at::Tensor& tensor) {
        return tensor.is_cpu() ? tensor : (*next++.*find)();
      }));
    }
    return stack;
  }

 private:
  std::vector<c10::IValue> values_;
  std::vector<Address> addresses_;
};

// Runs `work` as if there were no capture.
void aside(const std::function<void()>& work) {
  const auto resume = c10::make_scope_exit(
      [outer = std::exchange(graph_in_capture, nullptr)] { graph_in_capture = outer; });
  work();
}

void copy_memory(const at::Tensor& from, const at::Tensor& to) {
  TORCH_CHECK(from.sizes() == to.sizes() && from.strides() == to.strides(), "a result has changed");
  std::copy_n(static_cast<const char*>(from.storage().data()), from.storage().nbytes(),
              static_cast<char*>(to.storage().mutable_data()));
}

}  // namespace

c10::IValue with_tensors(const c10::IValue& value,
                         const std::function<at::Tensor(const at::Tensor&)>& change) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? change(value.toTensor()) : value;
  }
  if (!value.isTensorList() && !value.isOptionalTensorList()) {
    return value;
  }
  const c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& element : value.toListRef()) {
    list.push_back(with_tensors(element, change));
  }
  return list;
}

SimulatedGraph* SimulatedGraph::capturing() {
  return graph_in_capture;
}

void SimulatedGraph::begin_capture() {
  stream_ = stream_in_use();
  TORCH_CHECK(stream_->id() != 0, "the default stream cannot capture");
  TORCH_CHECK(graph_in_capture == nullptr, "this thread is capturing already");
  graph_in_capture = this;
}

void SimulatedGraph::end_capture() {
  graph_in_capture = nullptr;
  TORCH_CHECK(!is_spoilt_, "the capture has been spoilt");
}

void SimulatedGraph::replay() {
  TORCH_CHECK(graph_in_capture == nullptr, "a graph cannot be replayed during a capture");
  ++traffic().launches;
  traffic().operations += static_cast<int>(operations_.size());
  for (const std::function<void()>& operation : operations_) {
    operation();
  }
}

void SimulatedGraph::require(bool allowed, const std::string& what) {
  is_spoilt_ = is_spoilt_ || !allowed;
  TORCH_CHECK(allowed, what, " is not permitted during a capture");
}

void SimulatedGraph::require_own(const c10::Stream& stream) {
  require(stream == stream_, "work on another stream");
}

void SimulatedGraph::own(const at::Tensor& tensor) {
  pool_.push_back(tensor.storage());
  std::fill_n(static_cast<char*>(pool_.back().mutable_data()), pool_.back().nbytes(), -1);  // NaNs
}

void SimulatedGraph::record(const c10::OperatorHandle& op, torch::jit::Stack& stack,
                            Kernel kernel) {
  const c10::FunctionSchema& schema = op.schema();
  require_own(stream_in_use());
  require(!op.hasTag(at::Tag::data_dependent_output), "waiting for " + schema.name());
  require(!op.hasTag(at::Tag::dynamic_output_shape),
          "the data-dependent shape of " + schema.name());
  const torch::jit::Stack arguments = torch::jit::pop(stack, schema.arguments().size());

  // A trial on zeros tells the shapes of the results, also of those that are written to arguments.
  const torch::jit::Stack stand_ins = FrozenArguments(arguments).with(&Address::zeros);
  torch::jit::Stack results = stand_ins;
  aside([&] { kernel(op, &results); });
  std::vector<std::optional<Address>> outputs;
  for (const c10::IValue& result : results) {
    const at::Tensor& tensor = result.toTensor();
    const auto written = std::ranges::find_if(stand_ins, [&](const c10::IValue& stand_in) {
      return tensor.defined() && stand_in.isTensor() && stand_in.toTensor().is_same(tensor);
    });
    outputs.emplace_back();
    if (written != stand_ins.end()) {
      const at::Tensor& target = arguments[written - stand_ins.begin()].toTensor();
      stack.emplace_back(target.sizes() == tensor.sizes() ? target
                                                          : target.resize_(tensor.sizes()));
      continue;
    }
    if (tensor.defined()) {
      own(tensor);
      outputs.back().emplace(tensor);
    }
    stack.push_back(result);
  }

  operations_.emplace_back([op, kernel, outputs, frozen = FrozenArguments(arguments)] {
    torch::jit::Stack values = frozen.with(&Address::tensor);
    kernel(op, &values);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (const std::optional<Address>& output = outputs[i]) {
        copy_memory(values[i].toTensor(), output->tensor());
      }
    }
  });
}

void SimulatedGraph::record(const at::Tensor& from, const at::Tensor& to, Copy copy) {
  require_own(stream_in_use());
  operations_.emplace_back([copy, source = Address(from), target = Address(to)] {
    copy(source.tensor(), target.tensor());
  });
}

}  // namespace hone::test
