#pragma once

#include <hone/core/archive.hpp>
#include <string>
#include <vector>

#include "agents/nn/network_spec.hpp"
#include "agents/nn/tensor.hpp"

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
  ParameterLayout& add(const NetworkSpec& network);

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
  Parameters(ParameterLayout layout, const Engine& engine);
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
  // Moves a share `tau` of the way to `source`, which has the same layout. 1 is an exact copy.
  void track(const Parameters& source, double tau);
  // The Euclidean norm of the values.
  double norm() const;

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
  std::uint64_t version_ = 1;
};

// Saves or restores a float tensor on any device, in place.
void archive_tensor(const Archive& archive, const std::string& name, const Tensor& tensor);

}  // namespace hone
