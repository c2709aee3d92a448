#pragma once

#include <hone/core/archive.hpp>
#include <string>
#include <vector>

#include "agents/nn/network_spec.hpp"
#include "agents/tensor/engine.hpp"

namespace hone {

// The names and shapes of what one optimiser learns.
class ParameterLayout {
 public:
  struct Entry {
    std::string name;
    std::vector<std::int64_t> shape;
    std::int64_t offset = 0;
    std::int64_t size = 0;
    bool is_frozen = false;
  };

  ParameterLayout& add(std::string name, std::vector<std::int64_t> shape);
  ParameterLayout& add(const LayerList& network);
  ParameterLayout& add(const NetworkSpec& network) { return add(network.layers()); }

  const std::vector<Entry>& entries() const { return entries_; }
  // Null where there is none of that name.
  const Entry* find(const std::string& name) const;
  const Entry& at(const std::string& name) const;
  // The length of the flat tensor. Each entry is padded with zeros to whole cache lines.
  std::int64_t size() const { return size_; }

 private:
  std::vector<Entry> entries_;
  std::int64_t size_ = 0;
};

// One flat tensor of values and one of gradients, with named views. Optimiser steps, clipping and
// target updates are therefore single operations.
//
// Networks keep views of it, so it never moves and its tensors are never replaced. Every write goes
// through `modify`, which lets a network see that its weights have changed.
class Parameters {
 public:
  // For acting, the gradients are left unset.
  enum class Use : std::uint8_t { learning, acting };

  Parameters(ParameterLayout layout, const Engine& engine, Use use = Use::learning);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const ParameterLayout& layout() const { return layout_; }
  const Engine& engine() const { return engine_; }
  std::uint64_t version() const { return version_; }

  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }
  const Tensor& modify() {
    ++version_;
    return values_;
  }

  Tensor value(const std::string& name) const { return view(values_, name); }
  Tensor gradient(const std::string& name) const { return view(gradients_, name); }
  Tensor modify(const std::string& name) { return view(modify(), name); }

  // Takes the entries that `source` has under the same names.
  void copy_from(const Parameters& source);
  // Moves a share `tau` of the way to `source`, whose layout starts with this one. 1 is an exact
  // copy.
  void blend_from(const Parameters& source, double tau);
  // The Euclidean norm of the values, as a scalar that is valid until the next call.
  Tensor norm();

  // Each entry as an array of its own, as policies store them. A NaN is never saved.
  void save(TensorFile& file) const;
  void load(const TensorFile& file);
  // The flat tensor, as checkpoints store it.
  void archive(const Archive& archive);

 private:
  Tensor view(const Tensor& flat, const std::string& name) const;

  ParameterLayout layout_;
  Engine engine_;
  Tensor values_;
  Tensor gradients_;
  Tensor fused_norm_ = make_scalar();
  std::uint64_t version_ = 1;
};

// Saves or restores a float tensor on any device, in place.
void archive_tensor(const Archive& archive, const std::string& name, const Tensor& tensor);
// The same for a scalar from `make_scalar`, and for one that holds a count.
void archive_scalar(const Archive& archive, const std::string& name, const Tensor& scalar);
void archive_counter(const Archive& archive, const std::string& name, const Tensor& scalar);

}  // namespace hone
