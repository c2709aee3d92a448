#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace hone {

// Shares out loops that may last only microseconds.
//
// The caller works too, and takes over any item that no worker has begun, so a worker that has no
// core costs nothing. Each thread starts on its own stretch of the items, which keeps an item in
// the same core's cache from one loop to the next. Waiting threads yield their core, and soon
// sleep.
class ThreadPool {
 public:
  // `threads` counts the caller.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(stretches_.size()); }

  // Calls `body(item, thread)` once for each item from 0 to `count` - 1, where `thread` is below
  // `size()`. If any throw, the exception of the lowest item is rethrown once all have run.
  template <class Body>
  void for_each(int count, const Body& body) {
    run(count, &body, [](const void* erased, int item, int thread) {
      (*static_cast<const Body*>(erased))(item, thread);
    });
  }

 private:
  using Call = void (*)(const void* body, int item, int thread);

  // The items that nobody has begun: the first in the low half, the end in the high half.
  struct alignas(64) Stretch {
    std::atomic<std::uint64_t> bounds = 0;
  };

  explicit ThreadPool(std::vector<Stretch> stretches) : stretches_(std::move(stretches)) {}

  void run(int count, const void* body, Call call);
  void serve(int thread);
  void work(int thread);
  int claim(int stretch, bool from_front);

  // What idle workers poll has a cache line apart from what working ones write.
  alignas(64) std::atomic<int> generation_ = 0;
  std::atomic<bool> closing_ = false;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  std::vector<Stretch> stretches_;
  alignas(64) std::atomic<int> unfinished_ = 0;
  int failed_item_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace hone
