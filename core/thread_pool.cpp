#include "core/thread_pool.hpp"

#include <chrono>
#include <utility>

namespace hone {
namespace {

// Waking a sleeping thread takes tens of microseconds, as long as a whole step of a batch. So a
// thread first polls for a while, yielding so that any other work on its core goes first.
void await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (value.load(std::memory_order_acquire) == old) {
    if (std::chrono::steady_clock::now() > deadline) {
      value.wait(old, std::memory_order_acquire);
    } else {
      std::this_thread::yield();
    }
  }
}

constexpr std::uint64_t one_at_end = std::uint64_t{1} << 32U;

}  // namespace

// Once another constructor has run, the destructor dismisses the workers if one fails to start.
ThreadPool::ThreadPool(int threads) : ThreadPool(std::vector<Stretch>(threads)) {
  for (int thread = 1; thread < threads; ++thread) {
    workers_.emplace_back([this, thread] { serve(thread); });
  }
}

ThreadPool::~ThreadPool() {
  closing_ = true;
  ++generation_;
  generation_.notify_all();
}

void ThreadPool::run(int count, const void* body, Call call) {
  body_ = body;
  call_ = call;
  unfinished_ = count;
  const auto boundary = [&](int thread) {
    return static_cast<std::uint64_t>(count) * thread / size();
  };
  for (int thread = 0; thread < size(); ++thread) {
    stretches_[thread].bounds = boundary(thread) + boundary(thread + 1) * one_at_end;
  }
  ++generation_;
  generation_.notify_all();
  work(0);
  for (int left = unfinished_; left > 0; left = unfinished_) {
    await_change(unfinished_, left);
  }
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::serve(int thread) {
  int seen = 0;
  while (true) {
    await_change(generation_, seen);
    seen = generation_;
    if (closing_) {
      return;
    }
    work(thread);
  }
}

// `body_` and `call_` are read only after a claim, and stay put while a claimed item is unfinished.
void ThreadPool::work(int thread) {
  int finished = 0;
  for (int offset = 0; offset < size(); ++offset) {
    const int stretch = (thread + offset) % size();
    for (int item = claim(stretch, offset == 0); item >= 0; item = claim(stretch, offset == 0)) {
      try {
        call_(body_, item, thread);
      } catch (...) {
        const std::scoped_lock lock(failure_mutex_);
        if (!failure_ || item < failed_item_) {
          failure_ = std::current_exception();
          failed_item_ = item;
        }
      }
      ++finished;
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) {
    unfinished_.notify_one();
  }
}

// The next item of a stretch, or -1. Its owner takes from the front and helpers from the back.
int ThreadPool::claim(int stretch, bool from_front) {
  std::atomic<std::uint64_t>& bounds = stretches_[stretch].bounds;
  std::uint64_t seen = bounds;
  while (seen % one_at_end < seen / one_at_end) {
    if (bounds.compare_exchange_weak(seen, from_front ? seen + 1 : seen - one_at_end)) {
      return static_cast<int>(from_front ? seen % one_at_end : seen / one_at_end - 1);
    }
  }
  return -1;
}

}  // namespace hone
