#pragma once

#include <hone/core/random.hpp>
#include <span>
#include <vector>

namespace hone {

// Puts items into a uniformly random order. Many items are first dealt into buckets at random,
// which threads then shuffle one each (Sanders 1998).
class Shuffler {
 public:
  void operator()(std::span<int> items, Rng& rng);

 private:
  std::vector<std::uint8_t> bucket_of_;
  std::vector<int> dealt_;
};

}  // namespace hone
