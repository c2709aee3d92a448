#include "agents/tensor/transfer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include "core/os/parallel.hpp"

namespace hone {
namespace {

bool is_on_host(const Tensor* tensor) {
  return tensor->defined() && tensor->is_cpu();
}

at::DimVector padded_shape(const Tensor& tensor, std::optional<std::int64_t> rows) {
  at::DimVector shape(tensor.sizes());
  if (rows) {
    shape[0] = *rows;
  }
  return shape;
}

// LibTorch keeps pinned blocks for reuse, and hands none out while a copy is under way.
Tensor pinned_like(const Tensor& flat) {
  return at::empty({flat.numel()}, at::dtype(flat.dtype()).pinned_memory(true));
}

}  // namespace

UploadBlock::UploadBlock(Tensors tensors, at::Device device, std::optional<std::int64_t> rows) {
  const auto bytes_for = [rows](const Tensor* tensor) {
    return is_on_host(tensor)
               ? c10::multiply_integers(padded_shape(*tensor, rows)) * tensor->itemsize()
               : 0;
  };
  constexpr std::int64_t line = 256;  // which keeps every type aligned
  std::vector<std::int64_t> offsets{0};
  for (const Tensor* tensor : tensors) {
    offsets.push_back(offsets.back() + (bytes_for(tensor) + line - 1) / line * line);
  }
  block_ = at::empty({offsets.back()}, at::dtype(at::kByte).device(device));
  places_.resize(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (is_on_host(tensors[i])) {
      // Without a version count in common, a write to one does not look like a write to all.
      places_[i] = block_.narrow(0, offsets[i], bytes_for(tensors[i]))
                       .view(tensors[i]->scalar_type())
                       .view(padded_shape(*tensors[i], rows))
                       .variable_data();
    }
  }
}

bool UploadBlock::fits(Tensors tensors, std::optional<std::int64_t> rows) const {
  return std::ranges::equal(tensors, places_, [rows](const Tensor* tensor, const Tensor& place) {
    return is_on_host(tensor) ? place.defined() && place.dtype() == tensor->dtype() &&
                                    place.sizes().equals(padded_shape(*tensor, rows))
                              : !place.defined();
  });
}

void UploadBlock::fill(Tensors tensors) const {
  if (block_.numel() == 0) {
    return;
  }
  const Tensor staged = pinned_like(block_);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!places_[i].defined()) {
      continue;
    }
    const Tensor source = tensors[i]->contiguous();
    const auto* from = static_cast<const std::uint8_t*>(source.data_ptr());
    const std::span<std::uint8_t> to = elements<std::uint8_t>(staged).subspan(
        places_[i].storage_offset() * places_[i].itemsize(), places_[i].nbytes());
    for_each_range(source.nbytes(), 0.1, [&](std::size_t first, std::size_t last) {
      std::copy(from + first, from + last, to.subspan(first).begin());
    });
    std::ranges::fill(to.subspan(source.nbytes()), 0);
  }
  block_.copy_(staged, true);
}

void UploadBlock::substitute(Tensors tensors) const {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (places_[i].defined()) {
      *tensors[i] = places_[i];
    }
  }
}

void upload(std::span<Tensor* const> tensors, at::Device device) {
  if (!device.is_cpu() && std::ranges::any_of(tensors, is_on_host)) {
    const UploadBlock block(tensors, device);
    block.fill(tensors);
    block.substitute(tensors);
  }
}

void Downloads::start(std::span<const Tensor> tensors, const Tensor& extra) {
  const auto travels = [](const Tensor& tensor) { return tensor.defined() && !tensor.is_cpu(); };
  if (std::ranges::none_of(tensors, travels) && !travels(extra)) {
    taken_.assign(tensors.begin(), tensors.end());
    taken_.push_back(extra);
    return;
  }
  Heads parts;
  Shapes shapes;
  const auto add = [&](const Tensor& tensor) {
    shapes.emplace_back();
    if (tensor.defined()) {
      parts.push_back(tensor.detach().flatten());
      shapes.back().emplace(tensor.sizes());
    }
  };
  std::ranges::for_each(tensors, add);
  add(extra);
  on_every_run([this, packed = at::cat(parts), shapes] { send(packed, shapes); });
}

void Downloads::send(const Tensor& packed, const Shapes& shapes) {
  const c10::impl::VirtualGuardImpl device(packed.device().type());
  Transfer transfer{pinned_like(packed), shapes, c10::Event(device.type())};
  transfer.pinned.copy_(packed, true);
  transfer.arrival.record(device.getStream(packed.device()));
  under_way_.push_back(std::move(transfer));
}

const Heads& Downloads::take() {
  if (under_way_.empty()) {
    return taken_;
  }
  const Transfer transfer = std::move(under_way_.front());
  under_way_.erase(under_way_.begin());
  transfer.arrival.synchronize();
  taken_.clear();
  std::int64_t offset = 0;
  for (const std::optional<at::DimVector>& shape : transfer.shapes) {
    const std::int64_t size = shape ? c10::multiply_integers(*shape) : 0;
    taken_.push_back(shape ? transfer.pinned.narrow(0, offset, size).view(*shape) : Tensor());
    offset += size;
  }
  return taken_;
}

Tensor to_device(Tensor tensor, at::Device device) {
  upload({&tensor}, device);
  return tensor;
}

Tensor to_host(const Tensor& tensor) {
  return !tensor.defined() || tensor.is_cpu() ? tensor : tensor.to(at::kCPU);
}

}  // namespace hone
