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
// sleep. Where a loop has fewer items left than there are threads, the spare ones help with the
// loops inside those items.
class ThreadPool {
 public:
  // Where the calling thread stands.
  struct Place {
    // Null outside any pool.
    ThreadPool* pool = nullptr;
    int thread = 0;
    // The loops that it is inside of.
    int depth = 0;

    // How many threads a loop that starts here may count on, this one included.
    int threads() const {
      if (pool == nullptr || depth > 1) {
        return 1;
      }
      const int sharers = depth == 0 ? 1 : pool->loops_[0].unfinished.load();
      return sharers >= pool->size() ? 1 : (pool->size() + sharers - 1) / sharers;
    }
  };
  static const Place& here() { return current_place; }

  // While it lives, the calling thread's loops in parallel.hpp use this pool.
  class Scope {
   public:
    explicit Scope(ThreadPool& pool) : Scope({&pool, 0, 0}) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current_place = outer_; }

   private:
    friend ThreadPool;
    explicit Scope(const Place& place) { current_place = place; }

    Place outer_ = current_place;
  };

  // `threads` counts the caller.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(loops_.size()) - 1; }

  // Calls `body(item, thread)` once for each item from 0 to `count` - 1, where `thread` is below
  // `size()`. If any throw, the exception of the lowest item is rethrown once all have run.
  template <class Body>
  void for_each(int count, const Body& body) {
    for_each(count, size(), body);
  }
  // The same on at most this many threads.
  template <class Body>
  void for_each(int count, int threads, const Body& body) {
    run(count, threads, &body, [](const void* erased, int item, int thread) {
      (*static_cast<const Body*>(erased))(item, thread);
    });
  }

 private:
  using Call = void (*)(const void* body, int item, int thread);

  // The items that nobody has begun: the first in the low half, the end in the high half.
  struct alignas(64) Stretch {
    std::atomic<std::uint64_t> bounds = 0;

    int claim(bool from_front);
  };

  // What idle workers poll has a cache line apart from what working ones write.
  struct Loop {
    // The stretches in use.
    alignas(64) std::atomic<int> width = 0;
    const void* body = nullptr;
    Call call = nullptr;
    std::vector<Stretch> stretches;
    alignas(64) std::atomic<int> unfinished = 0;
    // Wakes the thread that began the loop, when it ends or a loop starts inside it.
    std::atomic<int> news = 0;
    int failed_item = 0;
    std::mutex failure_mutex;
    std::exception_ptr failure;
  };

  explicit ThreadPool(std::vector<Loop> loops) : loops_(std::move(loops)) {}

  void run(int count, int threads, const void* body, Call call);
  void serve(int thread);
  void work(Loop& loop, int thread, int own_stretch);
  void help_inner_loops(int thread);

  static thread_local constinit Place current_place;

  alignas(64) std::atomic<int> generation_ = 0;
  std::atomic<bool> closing_ = false;
  // The outer loop, and then one for each thread to start inside an item.
  std::vector<Loop> loops_;
  std::vector<std::jthread> workers_;
};

}  // namespace hone
