#pragma once

#include <cstdint>
#include <hone/core/random.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hone {

/// The values that an observation or an action can take.
///
/// Every value travels as floats: a box as its elements in row-major order, a byte as 0 to 255, and
/// a discrete choice as its index. The space tells buffers how to store it and networks how to read
/// it.
///
/// A dict or a tuple has `parts()`, whose values travel one after another. Where all its parts are
/// boxes, all bytes or all choices, it is also one long space of that kind. Otherwise it is
/// `mixed`.
class Space {
 public:
  enum class Kind : std::uint8_t { box, bytes, discrete, multi_discrete, mixed };
  struct Part;
  /// Internal. How a Gymnasium task gives or takes a value, where that is not as the space has it.
  /// Exported models follow this.
  struct Layout {
    /// Empty for the space's own shape.
    std::vector<int> shape{};
    /// Transposing to this order of axes gives the space's order. Empty for no change.
    std::vector<int> axes{};
    /// The number of each choice's first option. Empty for zeros.
    std::vector<std::int64_t> start{};

    bool operator==(const Layout&) const = default;
  };

  /// A vector with bounds for each element, which may be infinite.
  static Space box(std::vector<float> low, std::vector<float> high);
  /// An array of any shape with bounds for each element.
  static Space box(std::vector<float> low, std::vector<float> high, std::vector<int> shape);
  /// An array of any shape with the same bounds throughout.
  static Space uniform_box(float low, float high, std::vector<int> shape);
  /// A box of {channels, height, width} that networks read as they read an image of bytes, after
  /// scaling it from its bounds to [0, 1].
  static Space float_image(float low, float high, std::vector<int> shape);
  /// A vector of whole numbers, such as items to order. Agents learn it as a box, and round their
  /// actions.
  static Space integers(std::vector<float> low, std::vector<float> high);
  /// An array of whole numbers from 0 to 255. Images are {channels, height, width}.
  static Space bytes(std::vector<int> shape);
  /// One choice among `count`.
  static Space discrete(int count);
  /// Several choices made at once.
  static Space multi_discrete(std::vector<int> counts);
  /// Named parts, as in `Space::dict({{"mode", Space::discrete(3)}, {"watts", power}})`. A part may
  /// have parts of its own, which are then named "outer.inner".
  static Space dict(std::vector<Part> parts);
  /// The same with parts named "0", "1" and so on.
  static Space tuple(std::vector<Space> parts);

  /// Internal. A copy with that layout. Throws InputError if it does not fit.
  Space with_layout(Layout layout) const;

  Kind kind() const { return kind_; }
  /// Whether values are choices: the space is discrete or multi-discrete.
  bool is_choice() const { return kind_ == Kind::discrete || kind_ == Kind::multi_discrete; }
  /// Whether it comes from `float_image`.
  bool is_float_image() const { return is_float_image_; }
  /// The number of floats in one value.
  int size() const { return static_cast<int>(low_.size()); }
  const std::vector<int>& shape() const { return shape_; }
  const std::vector<float>& low() const { return low_; }
  const std::vector<float>& high() const { return high_; }
  /// The number of options in each choice, of all parts. Empty for an array.
  const std::vector<int>& counts() const { return counts_; }
  /// The sum of `counts()`: the length of a mask, and of a one-hot encoding.
  int options() const;
  /// The element of a value that holds each choice.
  const std::vector<int>& choice_elements() const { return choice_elements_; }
  /// The rising indices of the elements that come from `integers`.
  const std::vector<int>& integer_elements() const { return integer_elements_; }
  /// Empty unless it is a dict or a tuple. None of them has parts of its own.
  const std::vector<Part>& parts() const { return parts_; }
  /// Null where no part has that name.
  const Part* find(std::string_view name) const;
  /// Its parts, or else the whole space as one part with no name.
  std::vector<Part> leaves() const;
  /// Internal.
  const Layout& layout() const { return layout_; }

  bool contains(std::span<const float> value) const;
  /// Draws uniformly, among the legal options where `mask` is given. An unbounded element is
  /// normal.
  void sample(Rng& rng, std::span<float> value, std::span<const std::uint8_t> mask = {}) const;
  /// A short description, such as "Discrete(4)".
  std::string describe() const;

  bool operator==(const Space&) const;

 private:
  Kind kind_ = Kind::box;
  std::vector<int> shape_;
  std::vector<float> low_;
  std::vector<float> high_;
  std::vector<int> counts_;
  std::vector<int> choice_elements_;
  std::vector<int> integer_elements_;
  std::vector<Part> parts_;
  Layout layout_;
  bool is_float_image_ = false;
};

/// One part of a dict or a tuple.
struct Space::Part {
  std::string name;
  Space space;
  /// Where it starts in a value of the whole space. `dict` and `tuple` set it.
  int first = 0;

  /// Its elements within such a value.
  template <class Float>
  std::span<Float> of(std::span<Float> value) const {
    return value.subspan(first, space.size());
  }

  bool operator==(const Part&) const = default;
};

}  // namespace hone
