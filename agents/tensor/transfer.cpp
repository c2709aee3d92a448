#include "agents/tensor/transfer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

namespace hone {
namespace {

// Whole lines keep every type aligned.
std::int64_t room_for(const Tensor& tensor) {
  constexpr std::int64_t line = 256;
  return (static_cast<std::int64_t>(tensor.nbytes()) + line - 1) / line * line;
}

Tensor place_in(const Tensor& block, std::int64_t offset, const Tensor& like) {
  return block.narrow(0, offset, static_cast<std::int64_t>(like.nbytes()))
      .view(like.scalar_type())
      .view(like.sizes());
}

}  // namespace

void upload(std::span<Tensor* const> tensors, at::Device device) {
  const auto travels = [](const Tensor* tensor) { return tensor->defined() && tensor->is_cpu(); };
  if (device.is_cpu() || std::ranges::none_of(tensors, travels)) {
    return;
  }
  std::int64_t bytes = 0;
  for (const Tensor* tensor : tensors) {
    bytes += travels(tensor) ? room_for(*tensor) : 0;
  }
  // LibTorch keeps pinned blocks for reuse, and hands none out while a copy from it is under way.
  const Tensor staged = at::empty({bytes}, at::dtype(at::kByte).pinned_memory(true));
  const Tensor block = at::empty({bytes}, at::dtype(at::kByte).device(device));
  std::int64_t offset = 0;
  for (Tensor* tensor : tensors) {
    if (travels(tensor)) {
      place_in(staged, offset, *tensor).copy_(*tensor);
      // Without a version count in common, a write to one does not look like a write to all.
      *tensor = place_in(block, offset, *tensor).variable_data();
      offset += room_for(*tensor);
    }
  }
  block.copy_(staged, true);
}

void download(std::span<Tensor> tensors) {
  const auto travels = [](const Tensor& tensor) { return tensor.defined() && !tensor.is_cpu(); };
  if (std::ranges::none_of(tensors, travels)) {
    return;
  }
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    if (travels(tensor)) {
      parts.push_back(tensor.detach().flatten());
    }
  }
  const Tensor block = at::cat(parts).to(at::kCPU);
  std::int64_t offset = 0;
  for (Tensor& tensor : tensors) {
    if (travels(tensor)) {
      tensor = block.narrow(0, offset, tensor.numel()).view(tensor.sizes());
      offset += tensor.numel();
    }
  }
}

Tensor to_device(Tensor tensor, at::Device device) {
  upload({&tensor}, device);
  return tensor;
}

Tensor to_host(const Tensor& tensor) {
  return !tensor.defined() || tensor.is_cpu() ? tensor : tensor.to(at::kCPU);
}

}  // namespace hone
