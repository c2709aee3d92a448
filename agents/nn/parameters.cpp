#include "agents/nn/parameters.hpp"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/kernels.hpp"
#include "core/finite.hpp"
#include "core/text.hpp"

namespace hone {

ParameterLayout& ParameterLayout::add(std::string name, std::vector<std::int64_t> shape) {
  const std::int64_t count = c10::multiply_integers(shape);
  entries_.push_back({std::move(name), std::move(shape), size_, count});
  size_ += (count + kernels::padding - 1) / kernels::padding * kernels::padding;
  return *this;
}

ParameterLayout& ParameterLayout::add(const NetworkSpec& network) {
  for (const ArraySpec& array : network.arrays()) {
    add(array.name, array.shape).entries_.back().is_frozen = array.is_frozen;
  }
  return *this;
}

const ParameterLayout::Entry* ParameterLayout::find(const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &*found;
}

const ParameterLayout::Entry& ParameterLayout::at(const std::string& name) const {
  const Entry* entry = find(name);
  if (entry == nullptr) {
    throw std::logic_error("there is no parameter " + name);
  }
  return *entry;
}

Parameters::Parameters(ParameterLayout layout, const Engine& engine)
    : layout_(std::move(layout)), engine_(engine) {
  // Values, gradients, two moments, a packed copy, and policies that are handed out.
  constexpr double bytes_each = 10 * sizeof(float);
  if (constexpr std::int64_t surely_fits = 1'000'000; layout_.size() > surely_fits) {
    require_memory(bytes_each * static_cast<double>(layout_.size()), "networks of this size");
  }
  values_ = at::zeros({layout_.size()}, at::device(engine.device));
  gradients_ = at::zeros({layout_.size()}, at::device(engine.device));
}

Tensor Parameters::view(const Tensor& flat, const std::string& name) const {
  const ParameterLayout::Entry& entry = layout_.at(name);
  return flat.narrow(0, entry.offset, entry.size).view(entry.shape);
}

void Parameters::copy_from(const Parameters& source) {
  const Tensor from = to_host(source.values_);
  const Tensor to = to_host(modify());
  for (const ParameterLayout::Entry& entry : layout_.entries()) {
    if (const ParameterLayout::Entry* twin = source.layout_.find(entry.name)) {
      TORCH_CHECK(twin->shape == entry.shape, entry.name, " has two shapes");
      std::ranges::copy(elements(from).subspan(twin->offset, twin->size),
                        elements(to).begin() + entry.offset);
    }
  }
  values_.copy_(to);
}

void Parameters::track(const Parameters& source, double tau) {
  TORCH_CHECK(source.layout_.size() == layout_.size(), "the layouts differ");
  if (!engine_.fused()) {
    modify().mul_(1 - tau).add_(source.values_, tau);
  } else if (tau == 1) {
    std::ranges::copy(elements(source.values_), elements(modify()).begin());
  } else {
    kernels::blend(elements(modify()), elements(source.values_), tau);
  }
}

double Parameters::norm() const {
  return engine_.fused() ? std::sqrt(kernels::sum_of_squares(elements(values_)))
                         : values_.norm().item<double>();
}

void Parameters::save(TensorFile& file) const {
  const Tensor host = to_host(values_);
  if (!all_finite(elements(host))) {
    throw NumericError("a weight is NaN or infinite");
  }
  for (const auto& [name, shape, offset, size, is_frozen] : layout_.entries()) {
    file.put<float>(name, elements(host).subspan(offset, size), shape);
  }
}

void Parameters::load(const TensorFile& file) {
  const Tensor host = to_host(modify());
  for (const auto& [name, shape, offset, size, is_frozen] : layout_.entries()) {
    if (file.shape(name) != shape) {
      file.refuse(concat(quote(name), " is ", join(file.shape(name), " x "), " where ",
                         join(shape, " x "), " is needed"));
    }
    if (!all_finite(file.get<float>(name))) {
      file.refuse(quote(name) + " holds a NaN or an infinity");
    }
    std::ranges::copy(file.get<float>(name), elements(host).begin() + offset);
  }
  values_.copy_(host);
}

void Parameters::archive(const Archive& archive) {
  archive_tensor(archive, "values", archive.is_loading() ? modify() : values_);
}

void archive_tensor(const Archive& archive, const std::string& name, const Tensor& tensor) {
  const Tensor host = to_host(tensor);
  archive.array(name, elements(host));
  if (archive.is_loading()) {
    archive.require(std::ranges::none_of(elements(host), [](float x) { return std::isnan(x); }),
                    name);
    tensor.copy_(host);
  }
}

}  // namespace hone
