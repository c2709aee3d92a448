#pragma once

// Loops on the calling thread's pool (see `ThreadPool::Scope`), or in turn where it has none.
//
// Each takes a rough cost in nanoseconds, which decides only how many threads take part. Whatever
// affects a result, such as the order of a sum, is decided by sizes alone.

#include <algorithm>
#include <array>
#include <hone/core/random.hpp>

#include "core/base/statistics.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {

// How many threads work of this cost can keep busy. On a smaller share, handing the work over and
// moving its data between caches cost more than the thread saves.
inline int threads_for(double nanoseconds) {
  constexpr double least_share = 10'000;
  return nanoseconds < 2 * least_share
             ? 1
             : static_cast<int>(
                   std::min<double>(nanoseconds / least_share, ThreadPool::here().threads()));
}

// The size of a vector with an element for each thread, and the calling thread's element.
inline int thread_slots() {
  return ThreadPool::here().pool != nullptr ? ThreadPool::here().pool->size() : 1;
}
inline int thread_slot() {
  return ThreadPool::here().thread;
}

// Calls `body(item)` for each item below `count`, on at most this many threads.
template <class Body>
void for_each_on_threads(int count, int threads, const Body& body) {
  if (count > 1 && threads > 1 && ThreadPool::here().threads() > 1) {
    ThreadPool::here().pool->for_each(count, threads, [&](int item, int) { body(item); });
    return;
  }
  for (int item = 0; item < count; ++item) {
    body(item);
  }
}

// The same for items that cost `nanoseconds` each.
template <class Body>
void for_each_item(int count, double nanoseconds, const Body& body) {
  for_each_on_threads(count, threads_for(count * nanoseconds), body);
}

// Calls `body(first, last)` for ranges that cover 0 to `size`, and start at multiples of `step`.
// The ranges depend on the threads, so each element's result must be the same in any range.
template <class Size, class Body>
void for_each_range(Size size, double nanoseconds, const Body& body, std::int64_t step = 1) {
  const int threads = threads_for(static_cast<double>(size) * nanoseconds);
  if (threads == 1) {
    body(Size{0}, size);
    return;
  }
  // With a few ranges for each thread, the others can make up for one that is held up.
  const std::int64_t steps = (static_cast<std::int64_t>(size) + step - 1) / step;
  const auto count = static_cast<int>(std::min<std::int64_t>(4 * threads, steps));
  const auto boundary = [&](int range) {
    return std::min(size, static_cast<Size>(steps * range / count * step));
  };
  for_each_on_threads(count, threads,
                      [&](int range) { body(boundary(range), boundary(range + 1)); });
}

// Ranges of 0 to `size` that depend on nothing else: at most `most`, each a multiple of `least`.
class Blocks {
 public:
  static constexpr int most = 256;

  explicit Blocks(std::int64_t size, std::int64_t least = 256, std::int64_t most_blocks = most)
      : size_(size),
        length_(size <= least * most_blocks ? least
                                            : ((size - 1) / (least * most_blocks) + 1) * least) {}

  int count() const { return size_ <= length_ ? 1 : static_cast<int>((size_ - 1) / length_ + 1); }
  std::int64_t first(int block) const { return std::min(block * length_, size_); }

  // Calls `body(block, first, last)` for each, where an element costs `nanoseconds`.
  template <class Body>
  void for_each(double nanoseconds, const Body& body) const {
    for_each_on_threads(count(), threads_for(static_cast<double>(size_) * nanoseconds),
                        [&](int block) { body(block, first(block), first(block + 1)); });
  }

  // Adds up the arrays of doubles that `body(first, last)` returns, in the order of the blocks.
  template <class Body>
  auto sum(double nanoseconds, const Body& body) const {
    if (count() == 1) {
      return body(std::int64_t{0}, size_);
    }
    std::array<decltype(body(size_, size_)), most> parts{};
    for_each(nanoseconds,
             [&](int block, std::int64_t from, std::int64_t to) { parts[block] = body(from, to); });
    for (int block = 1; block < count(); ++block) {
      std::ranges::transform(parts[0], parts[block], parts[0].begin(), std::plus());
    }
    return parts[0];
  }

  // Calls `body(first, last, stream)`. A single block draws from `rng` itself, and each of several
  // from a stream that `rng` seeds.
  template <class Body>
  void draw(double nanoseconds, Rng& rng, const Body& body) const {
    if (count() == 1) {
      body(std::int64_t{0}, size_, rng);
      return;
    }
    const std::uint64_t seed = rng.bits();
    for_each(nanoseconds, [&](int block, std::int64_t from, std::int64_t to) {
      Rng stream(derive_seed(seed, {.index = static_cast<std::uint64_t>(block)}));
      body(from, to, stream);
    });
  }

 private:
  std::int64_t size_;
  std::int64_t length_;
};

// Of `measure(i)` for each i below `size`, which is positive. Sums around the first value do not
// cancel, so one pass is enough.
template <class Measure>
Moments moments_in_blocks(std::int64_t size, const Measure& measure) {
  const double origin = measure(0);
  const auto [sum, squares] = Blocks(size, 1024).sum(2, [&](std::int64_t first, std::int64_t last) {
    std::array<double, 2> sums{};
    for (std::int64_t i = first; i < last; ++i) {
      const double gap = measure(i) - origin;
      sums[0] += gap;
      sums[1] += gap * gap;
    }
    return sums;
  });
  const double shift = sum / static_cast<double>(size);
  return {origin + shift, std::max(squares / static_cast<double>(size) - shift * shift, 0.0)};
}

inline Moments moments_in_blocks(std::span<const float> values) {
  return moments_in_blocks(std::ssize(values), [values](std::int64_t i) { return values[i]; });
}

inline void fill_normal(std::span<float> values, Rng& rng) {
  Blocks(std::ssize(values), 1024).draw(20, rng, [&](auto first, auto last, Rng& stream) {
    std::ranges::generate(values.subspan(first, last - first),
                          [&] { return static_cast<float>(stream.normal()); });
  });
}

}  // namespace hone
