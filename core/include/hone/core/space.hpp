#pragma once

#include <cstdint>
#include <hone/core/random.hpp>
#include <span>
#include <string>
#include <vector>

namespace hone {

/// The values that an observation or an action can take.
///
/// Every value travels as floats: a box as its elements in row-major order, a byte as 0 to 255, and
/// a discrete choice as its index. The space tells buffers how to store it and networks how to read
/// it.
class Space {
 public:
  enum class Kind : std::uint8_t { box, bytes, discrete, multi_discrete };

  /// A vector with bounds for each element, which may be infinite.
  static Space box(std::vector<float> low, std::vector<float> high);
  /// An array of any shape with bounds for each element.
  static Space box(std::vector<float> low, std::vector<float> high, std::vector<int> shape);
  /// An array of any shape with the same bounds throughout.
  static Space uniform_box(float low, float high, std::vector<int> shape);
  /// An array of whole numbers from 0 to 255. Images are {channels, height, width}.
  static Space bytes(std::vector<int> shape);
  /// One choice among `count`.
  static Space discrete(int count);
  /// Several choices made at once.
  static Space multi_discrete(std::vector<int> counts);

  Kind kind() const { return kind_; }
  /// Whether values are choices: the space is discrete or multi-discrete.
  bool is_choice() const { return !counts_.empty(); }
  /// The number of floats in one value.
  int size() const { return static_cast<int>(low_.size()); }
  const std::vector<int>& shape() const { return shape_; }
  const std::vector<float>& low() const { return low_; }
  const std::vector<float>& high() const { return high_; }
  /// The number of options in each choice. Empty for an array.
  const std::vector<int>& counts() const { return counts_; }
  /// The sum of `counts()`: the length of a mask, and of a one-hot encoding.
  int options() const;

  bool contains(std::span<const float> value) const;
  /// Draws uniformly, among the legal options where `mask` is given. An unbounded element is
  /// normal.
  void sample(Rng& rng, std::span<float> value, std::span<const std::uint8_t> mask = {}) const;
  /// A short description, such as "Discrete(4)".
  std::string describe() const;

  bool operator==(const Space&) const = default;

 private:
  Kind kind_ = Kind::box;
  std::vector<int> shape_;
  std::vector<float> low_;
  std::vector<float> high_;
  std::vector<int> counts_;
};

}  // namespace hone
