#include "agents/buffers/shuffler.hpp"

#include "core/os/parallel.hpp"

namespace hone {

void Shuffler::operator()(std::span<int> items, Rng& rng) {
  constexpr int buckets = 64;
  const Blocks blocks(std::ssize(items), 16'384, buckets);
  if (blocks.count() == 1) {
    rng.shuffle(items);
    return;
  }
  bucket_of_.resize(items.size());
  dealt_.resize(items.size());
  blocks.draw(1, rng, [&](std::int64_t first, std::int64_t last, Rng& stream) {
    std::generate(bucket_of_.data() + first, bucket_of_.data() + last,
                  [&] { return static_cast<std::uint8_t>(stream.bits() % buckets); });
  });
  // For each block and bucket, first how many items go there, and then where the next one goes.
  std::array<std::array<int, buckets>, buckets> places{};
  blocks.for_each(1, [&](int block, std::int64_t first, std::int64_t last) {
    std::for_each(bucket_of_.data() + first, bucket_of_.data() + last,
                  [&](std::uint8_t bucket) { ++places[block][bucket]; });
  });
  std::array<int, buckets + 1> starts{};
  for (int bucket = 0; bucket < buckets; ++bucket) {
    int next = starts[bucket];
    for (std::array<int, buckets>& block : places) {
      next += std::exchange(block[bucket], next);
    }
    starts[bucket + 1] = next;
  }
  blocks.for_each(1, [&](int block, std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      dealt_[places[block][bucket_of_[i]]++] = items[i];
    }
  });
  const std::uint64_t seed = rng.bits();
  for_each_item(buckets, 3.0 * static_cast<double>(items.size()) / buckets, [&](int bucket) {
    const std::span part(dealt_.data() + starts[bucket], dealt_.data() + starts[bucket + 1]);
    Rng(derive_seed(seed, {.index = static_cast<std::uint64_t>(bucket)})).shuffle(part);
    std::ranges::copy(part, items.begin() + starts[bucket]);
  });
}

}  // namespace hone
