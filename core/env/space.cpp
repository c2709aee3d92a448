#include <algorithm>
#include <cmath>
#include <hone/core/error.hpp>
#include <hone/core/space.hpp>
#include <numeric>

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
  return space;
}

int Space::options() const {
  return std::accumulate(counts_.begin(), counts_.end(), 0);
}

bool Space::contains(std::span<const float> value) const {
  if (value.size() != low_.size()) {
    return false;
  }
  for (int i = 0; i < size(); ++i) {
    const bool whole = kind_ == Kind::box || value[i] == std::floor(value[i]);
    if (!std::isfinite(value[i]) || value[i] < low_[i] || value[i] > high_[i] || !whole) {
      return false;
    }
  }
  return true;
}

void Space::sample(Rng& rng, std::span<float> value, std::span<const std::uint8_t> mask) const {
  for (int i = 0; i < size(); ++i) {
    if (kind_ == Kind::box) {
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
  if (is_choice()) {
    return concat(kind_ == Kind::discrete ? "Discrete(" : "MultiDiscrete(", join(counts_, ", "),
                  ")");
  }
  return concat(kind_ == Kind::box ? "Box(" : "Bytes(", join(shape_, " x "), ")");
}

}  // namespace hone
