#include <algorithm>
#include <cmath>
#include <hone/core/error.hpp>
#include <hone/core/space.hpp>
#include <numeric>
#include <set>

#include "core/base/text.hpp"

namespace hone {
namespace {

// Every index up to here is exact as a float.
constexpr std::int64_t largest_space = 1 << 24;

std::size_t element_count(const std::vector<int>& shape) {
  std::int64_t count = 1;
  for (const int extent : shape) {
    count *= extent;
    if (extent < 1 || count > largest_space) {
      throw InputError(concat("a space of shape (", join(shape, ", "), ") must have from 1 to ",
                              with_commas(largest_space), " elements"));
    }
  }
  return count;
}

int sample_legal(Rng& rng, std::span<const std::uint8_t> mask) {
  const auto legal = static_cast<int>(mask.size() - std::ranges::count(mask, 0));
  if (legal == 0) {
    throw InputError("the action mask leaves no legal action");
  }
  int skip = rng.below(legal);
  int option = 0;
  while (mask[option] == 0 || skip-- > 0) {
    ++option;
  }
  return option;
}

double sample_interval(Rng& rng, double low, double high) {
  if (std::isfinite(low)) {
    return std::isfinite(high) ? rng.uniform(low, high) : low + std::abs(rng.normal());
  }
  return std::isfinite(high) ? high - std::abs(rng.normal()) : rng.normal();
}

std::vector<Space::Part> without_nesting(std::vector<Space::Part> parts) {
  std::vector<Space::Part> flat;
  for (Space::Part& part : parts) {
    for (const Space::Part& inner : part.space.parts()) {
      flat.push_back({concat(part.name, ".", inner.name), inner.space});
    }
    if (part.space.parts().empty()) {
      flat.push_back(std::move(part));
    }
  }
  return flat;
}

bool is_layout_of(const Space::Layout& layout, const Space& space) {
  std::vector<int> all_axes(layout.shape.size());
  std::iota(all_axes.begin(), all_axes.end(), 0);
  return (layout.shape.empty() || element_count(layout.shape) == space.low().size()) &&
         (layout.axes.empty() || std::ranges::is_permutation(layout.axes, all_axes)) &&
         (layout.start.empty() || layout.start.size() == space.counts().size());
}

Space::Kind joint_kind(const Space& earlier, const Space& next) {
  if (earlier.is_choice() && next.is_choice()) {
    return Space::Kind::multi_discrete;
  }
  return earlier.kind() == next.kind() ? next.kind() : Space::Kind::mixed;
}

}  // namespace

Space Space::box(std::vector<float> low, std::vector<float> high) {
  const auto size = static_cast<int>(low.size());
  return box(std::move(low), std::move(high), {size});
}

Space Space::box(std::vector<float> low, std::vector<float> high, std::vector<int> shape) {
  const std::size_t size = element_count(shape);
  if (low.size() != size || high.size() != size) {
    throw InputError(concat("a box of ", size, " elements has ", low.size(), " lower and ",
                            high.size(), " upper bounds"));
  }
  if (!std::ranges::equal(low, high, std::less_equal())) {
    throw InputError("a box has a lower bound that is not at or below its upper bound");
  }
  Space space;
  space.shape_ = std::move(shape);
  space.low_ = std::move(low);
  space.high_ = std::move(high);
  return space;
}

Space Space::uniform_box(float low, float high, std::vector<int> shape) {
  const std::size_t size = element_count(shape);
  return box(std::vector(size, low), std::vector(size, high), std::move(shape));
}

Space Space::float_image(float low, float high, std::vector<int> shape) {
  if (shape.size() != 3) {
    throw InputError("an image has the shape {channels, height, width}");
  }
  Space space = uniform_box(low, high, std::move(shape));
  space.is_float_image_ = true;
  return space;
}

Space Space::integers(std::vector<float> low, std::vector<float> high) {
  Space space = box(std::move(low), std::move(high));
  for (int i = 0; i < space.size(); ++i) {
    if (space.low_[i] != std::floor(space.low_[i]) ||
        space.high_[i] != std::floor(space.high_[i])) {
      throw InputError("a space of integers has a bound that is not a whole number");
    }
    space.integer_elements_.push_back(i);
  }
  return space;
}

Space Space::bytes(std::vector<int> shape) {
  Space space = uniform_box(0, 255, std::move(shape));
  space.kind_ = Kind::bytes;
  return space;
}

Space Space::discrete(int count) {
  Space space = multi_discrete({count});
  space.kind_ = Kind::discrete;
  return space;
}

Space Space::multi_discrete(std::vector<int> counts) {
  const std::int64_t total = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  if (counts.empty() || std::ranges::min(counts) < 1 || total > largest_space) {
    throw InputError(concat("a discrete space needs from 1 to ", with_commas(largest_space),
                            " options, not (", join(counts, ", "), ")"));
  }
  Space space = uniform_box(0, 0, {static_cast<int>(counts.size())});
  std::ranges::transform(counts, space.high_.begin(),
                         [](int count) { return static_cast<float>(count - 1); });
  space.kind_ = Kind::multi_discrete;
  space.counts_ = std::move(counts);
  space.choice_elements_.resize(space.size());
  std::iota(space.choice_elements_.begin(), space.choice_elements_.end(), 0);
  return space;
}

Space Space::dict(std::vector<Part> parts) {
  Space whole;
  std::set<std::string> names;
  for (Part& part : without_nesting(std::move(parts))) {
    const Space& inner = part.space;
    if (inner.size() == 0) {
      throw InputError(concat("the part ", quote(part.name), " has no space"));
    }
    if (!names.insert(part.name).second) {
      throw InputError(concat("a space has two parts named ", quote(part.name)));
    }
    part.first = whole.size();
    const auto append = [](auto& all, const auto& more, int offset) {
      std::ranges::transform(more, std::back_inserter(all), [=](auto x) { return x + offset; });
    };
    append(whole.low_, inner.low_, 0);
    append(whole.high_, inner.high_, 0);
    append(whole.counts_, inner.counts_, 0);
    append(whole.choice_elements_, inner.choice_elements_, part.first);
    append(whole.integer_elements_, inner.integer_elements_, part.first);
    whole.kind_ = whole.parts_.empty() ? inner.kind_ : joint_kind(whole, inner);
    whole.shape_ = {whole.size()};
    element_count(whole.shape_);
    whole.parts_.push_back(std::move(part));
  }
  if (whole.parts_.empty()) {
    throw InputError("a dict or a tuple needs at least one part");
  }
  if (!whole.counts_.empty()) {
    multi_discrete(whole.counts_);  // which checks their sum
  }
  return whole;
}

Space Space::tuple(std::vector<Space> parts) {
  std::vector<Part> numbered;
  numbered.reserve(parts.size());
  for (Space& part : parts) {
    numbered.push_back({std::to_string(numbered.size()), std::move(part)});
  }
  return dict(std::move(numbered));
}

const Space::Part* Space::find(std::string_view name) const {
  const auto found = std::ranges::find(parts_, name, &Part::name);
  return found == parts_.end() ? nullptr : &*found;
}

std::vector<Space::Part> Space::leaves() const {
  if (parts_.empty()) {
    return {{"", *this}};
  }
  return parts_;
}

Space Space::with_layout(Layout layout) const {
  if (!parts_.empty() || !is_layout_of(layout, *this)) {
    throw InputError("a layout does not fit " + describe());
  }
  Space space = *this;
  space.layout_ = std::move(layout);
  return space;
}

bool Space::operator==(const Space&) const = default;

int Space::options() const {
  return std::accumulate(counts_.begin(), counts_.end(), 0);
}

bool Space::contains(std::span<const float> value) const {
  if (value.size() != low_.size()) {
    return false;
  }
  if (!parts_.empty()) {
    return std::ranges::all_of(
        parts_, [&](const Part& part) { return part.space.contains(part.of(value)); });
  }
  for (int i = 0; i < size(); ++i) {
    const bool whole =
        (kind_ == Kind::box && integer_elements_.empty()) || value[i] == std::floor(value[i]);
    if (!std::isfinite(value[i]) || value[i] < low_[i] || value[i] > high_[i] || !whole) {
      return false;
    }
  }
  return true;
}

void Space::sample(Rng& rng, std::span<float> value, std::span<const std::uint8_t> mask) const {
  for (const Part& part : parts_) {
    part.space.sample(rng, part.of(value), mask.first(mask.empty() ? 0 : part.space.options()));
    mask = mask.subspan(mask.empty() ? 0 : part.space.options());
  }
  for (int i = 0; parts_.empty() && i < size(); ++i) {
    if (!integer_elements_.empty()) {
      const double drawn = std::round(sample_interval(rng, low_[i] - 0.5, high_[i] + 0.5));
      value[i] = std::clamp(static_cast<float>(drawn), low_[i], high_[i]);
    } else if (kind_ == Kind::box) {
      value[i] = static_cast<float>(sample_interval(rng, low_[i], high_[i]));
    } else if (mask.empty()) {
      value[i] = static_cast<float>(rng.below(static_cast<int>(high_[i]) + 1));
    } else {
      value[i] = static_cast<float>(sample_legal(rng, mask.first(counts_[i])));
      mask = mask.subspan(counts_[i]);
    }
  }
}

std::string Space::describe() const {
  if (!parts_.empty()) {
    std::vector<std::string> entries;
    entries.reserve(parts_.size());
    for (const Part& part : parts_) {
      entries.push_back(concat(part.name, ": ", part.space.describe()));
    }
    return concat("Dict(", join(entries, ", "), ")");
  }
  if (!integer_elements_.empty()) {
    return concat("Integers(", size(), ")");
  }
  if (is_choice()) {
    return concat(kind_ == Kind::discrete ? "Discrete(" : "MultiDiscrete(", join(counts_, ", "),
                  ")");
  }
  const char* name = kind_ == Kind::box ? "Box(" : "Bytes(";
  return concat(is_float_image_ ? "Image(" : name, join(shape_, " x "), ")");
}

}  // namespace hone
