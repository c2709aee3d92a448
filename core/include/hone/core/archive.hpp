#pragma once

#include <algorithm>
#include <hone/core/random.hpp>
#include <hone/core/tensor_file.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hone {

/// Moves state into or out of a tensor file. A class lists its state once, in one `archive` method
/// that serves both directions, so saving and loading cannot drift apart.
class Archive {
 public:
  static Archive saving(TensorFile& file) { return {&file, &file, ""}; }
  static Archive loading(const TensorFile& file) { return {&file, nullptr, ""}; }

  bool is_loading() const { return sink_ == nullptr; }

  /// For an array that older files lack. It is false only where such a file is being loaded.
  bool has(const std::string& name) const {
    return !is_loading() || source_->contains(prefix_ + name);
  }

  /// The part of this archive whose names start with "`name`.".
  Archive part(const std::string& name) const { return {source_, sink_, prefix_ + name + "."}; }

  template <class T>
  void value(const std::string& name, T& number) const {
    array(name, std::span<T>(&number, 1));
  }

  /// A number of things that have happened. Loading refuses one that is negative or could overflow.
  void counter(const std::string& name, std::int64_t& count) const {
    value(name, count);
    require(count >= 0 && count < 1'000'000'000'000'000, name);
  }

  /// A random stream. Loading refuses the state that would give only zeros.
  void stream(const std::string& name, Rng& rng) const {
    array(name, rng.state());
    require(std::ranges::count(rng.state(), 0U) < std::ssize(rng.state()), name);
  }

  /// An array whose length is the same on both sides.
  template <class T>
  void array(const std::string& name, std::span<T> values) const {
    if (is_loading()) {
      source_->read_into(prefix_ + name, values);
    } else {
      sink_->put<T>(prefix_ + name, values);
    }
  }

  /// An array that takes its length from the file.
  template <class T>
  void vector(const std::string& name, std::vector<T>& values) const {
    if (is_loading()) {
      values.resize(source_->count<T>(prefix_ + name));
    }
    array(name, std::span<T>(values));
  }

  /// Like `vector`, but saving makes no copy: `values` must stay as they are until the file is
  /// written.
  template <class T>
  void lasting_vector(const std::string& name, std::vector<T>& values) const {
    if (is_loading()) {
      vector(name, values);
    } else {
      sink_->borrow<T>(prefix_ + name, values);
    }
  }

  void text(const std::string& name, std::string& text) const {
    if (is_loading()) {
      text = source_->text(prefix_ + name);
    } else {
      sink_->put_text(prefix_ + name, text);
    }
  }

  /// A whole file, such as a policy.
  void file(const std::string& name, TensorFile& inner) const {
    if (is_loading()) {
      inner = source_->nested(prefix_ + name + ".");
    } else {
      sink_->nest(prefix_ + name + ".", inner);
    }
  }

  /// Throws InputError unless a loaded value makes sense.
  void require(bool condition, const std::string& name) const {
    if (is_loading() && !condition) {
      source_->refuse("'" + prefix_ + name + "' is out of range");
    }
  }

 private:
  Archive(const TensorFile* source, TensorFile* sink, std::string prefix)
      : source_(source), sink_(sink), prefix_(std::move(prefix)) {}

  const TensorFile* source_;
  TensorFile* sink_;
  std::string prefix_;
};

}  // namespace hone
