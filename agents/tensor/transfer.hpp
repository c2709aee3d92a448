#pragma once

// Tensors on their way to and from a device.

#include <optional>

#include "agents/tensor/tensor.hpp"

namespace hone {

// Replaces tensors on the CPU with copies on `device`. All travel in one block of pinned memory,
// and the CPU does not wait for it. Those that are undefined or there already stay as they are.
void upload(std::span<Tensor* const> tensors, at::Device device);
inline void upload(std::initializer_list<Tensor*> tensors, at::Device device) {
  upload(std::span(tensors.begin(), tensors.size()), device);
}
// The other way, for floats. The CPU waits for the device, once.
void download(std::span<Tensor> tensors);

// These skip LibTorch's dispatcher where there is nothing to do, which on the fused path is always.
Tensor to_device(Tensor tensor, at::Device device);
Tensor to_host(const Tensor& tensor);

// Lets `change` work on the elements of a contiguous float tensor on any device.
template <class Change>
void on_host(const Tensor& tensor, const Change& change) {
  const Tensor host = to_host(tensor);
  change(elements(host));
  if (!tensor.is_cpu()) {
    tensor.copy_(to_device(host, tensor.device()));
  }
}

// Takes minibatches to a device, each in one upload. `Minibatch::tensors` lists what travels.
template <class Minibatch>
class Uploader {
 public:
  explicit Uploader(at::Device device) : device_(device) {}

  // On the CPU the result is `host` itself. Otherwise it is valid until the next call.
  const Minibatch& operator()(Minibatch& host) {
    if (device_.is_cpu()) {
      return host;
    }
    uploaded_ = host;
    upload(uploaded_->tensors(), device_);
    return *uploaded_;
  }

 private:
  at::Device device_;
  std::optional<Minibatch> uploaded_;
};

}  // namespace hone
