#pragma once

// Tensors on their way to and from a device.

#include <c10/core/Event.h>

#include <optional>

#include "agents/tensor/recording.hpp"
#include "agents/tensor/tensor.hpp"

namespace hone {

// Room on a device for some tensors from the CPU, at an address that never changes. Those that are
// undefined, or on a device already, are passed over.
class UploadBlock {
 public:
  using Tensors = std::span<Tensor* const>;

  // With `rows`, each matrix gets that many, and zeros fill those that it lacks.
  UploadBlock(Tensors tensors, at::Device device, std::optional<std::int64_t> rows = {});

  std::int64_t bytes() const { return block_.numel(); }
  // Whether the same arguments would give a block like this one.
  bool fits(Tensors tensors, std::optional<std::int64_t> rows) const;
  // Copies them over in one transfer from pinned memory, which the CPU does not wait for.
  void fill(Tensors tensors) const;
  // Replaces each with its place in the block.
  void substitute(Tensors tensors) const;

 private:
  Tensor block_;
  Heads places_;
};

// Replaces tensors on the CPU with copies on `device`, through a block of their own.
void upload(std::span<Tensor* const> tensors, at::Device device);
inline void upload(std::initializer_list<Tensor*> tensors, at::Device device) {
  upload(std::span(tensors.begin(), tensors.size()), device);
}

// Results that come to the host while it does other work. On the CPU they are simply handed over,
// and only the latest can be taken. It must not move once a recording has used it.
class Downloads {
 public:
  // Queues one copy for all of `tensors` and then `extra`. They have one type, or are undefined.
  void start(std::span<const Tensor> tensors, const Tensor& extra = {});
  void start(const Tensor& tensor) { start({}, tensor); }
  // The oldest, in the same order and on the host. It waits if they have not arrived yet. The
  // result is valid until the next call of either method.
  const Heads& take();

 private:
  using Shapes = std::vector<std::optional<at::DimVector>>;
  struct Transfer {
    Tensor pinned;
    Shapes shapes;
    c10::Event arrival;
  };

  void send(const Tensor& packed, const Shapes& shapes);

  std::vector<Transfer> under_way_;
  Heads taken_;
};

// These skip LibTorch's dispatcher where there is nothing to do, which on the fused path is always.
Tensor to_device(Tensor tensor, at::Device device);
Tensor to_host(const Tensor& tensor);

// Lets `change` work on the elements of a contiguous tensor on any device. In a recording it runs
// between two graphs, as `on_every_run` says.
template <class T = float, class Change>
void on_host(const Tensor& tensor, Change change) {
  if (tensor.is_cpu()) {
    change(elements<T>(tensor));
    return;
  }
  on_every_run([tensor, change] {
    const Tensor host = to_host(tensor);
    change(elements<T>(host));
    tensor.copy_(to_device(host, tensor.device()));
  });
  end_graph();
}

}  // namespace hone
