#include "core/os/thread_pool.hpp"

#include <algorithm>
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

void announce(std::atomic<int>& value) {
  ++value;
  value.notify_all();
}

constexpr std::uint64_t one_at_end = std::uint64_t{1} << 32U;

}  // namespace

thread_local constinit ThreadPool::Place ThreadPool::current_place;

// Once another constructor has run, the destructor dismisses the workers if one fails to start.
ThreadPool::ThreadPool(int threads) : ThreadPool(std::vector<Loop>(threads + 1)) {
  for (Loop& loop : loops_) {
    loop.stretches = std::vector<Stretch>(threads);
  }
  for (int thread = 1; thread < threads; ++thread) {
    workers_.emplace_back([this, thread] { serve(thread); });
  }
}

ThreadPool::~ThreadPool() {
  closing_ = true;
  announce(generation_);
}

void ThreadPool::run(int count, int threads, const void* body, Call call) {
  const bool is_inner = here().pool == this && here().depth > 0;
  const int thread = is_inner ? here().thread : 0;
  const int width = std::min({count, threads, is_inner ? here().threads() : size()});
  if (width <= 1 && (is_inner || count <= 1)) {
    const Scope scope(is_inner ? here() : Place{this, 0, 0});
    for (int item = 0; item < count; ++item) {
      call(body, item, thread);
    }
    return;
  }
  Loop& loop = loops_[is_inner ? 1 + thread : 0];
  loop.body = body;
  loop.call = call;
  loop.unfinished = count;
  const auto boundary = [&](int stretch) {
    return static_cast<std::uint64_t>(count) * stretch / width;
  };
  for (int stretch = 0; stretch < width; ++stretch) {
    loop.stretches[stretch].bounds = boundary(stretch) + boundary(stretch + 1) * one_at_end;
  }
  loop.width = width;
  announce(generation_);
  if (is_inner) {
    announce(loops_[0].news);
  }
  work(loop, thread, 0);
  for (int seen = loop.news; loop.unfinished > 0; seen = loop.news) {
    if (!is_inner) {
      help_inner_loops(thread);
    }
    await_change(loop.news, seen);
  }
  if (is_inner) {
    loop.width = 0;
  }
  if (loop.failure) {
    std::rethrow_exception(std::exchange(loop.failure, nullptr));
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
    if (thread < loops_[0].width) {
      work(loops_[0], thread, thread);
    }
    help_inner_loops(thread);
  }
}

// Neighbouring threads start on different loops, and then on different stretches.
void ThreadPool::help_inner_loops(int thread) {
  const int owners = std::max(loops_[0].width.load(), 1);
  for (int offset = 0; offset < size(); ++offset) {
    const int owner = (thread % owners + offset) % size();
    work(loops_[1 + owner], thread, thread / owners);
  }
}

// The body is read only after a claim, and stays put while a claimed item is unfinished.
void ThreadPool::work(Loop& loop, int thread, int own_stretch) {
  const int width = loop.width;
  for (int offset = 0; offset < width; ++offset) {
    Stretch& stretch = loop.stretches[(own_stretch + offset) % width];
    for (int item = stretch.claim(offset == 0); item >= 0; item = stretch.claim(offset == 0)) {
      try {
        const Scope scope({this, thread, &loop == loops_.data() ? 1 : 2});
        loop.call(loop.body, item, thread);
      } catch (...) {
        const std::scoped_lock lock(loop.failure_mutex);
        if (!loop.failure || item < loop.failed_item) {
          loop.failure = std::current_exception();
          loop.failed_item = item;
        }
      }
      if (--loop.unfinished == 0) {
        announce(loop.news);
      }
    }
  }
}

// The next item, or -1. The owner takes from the front and helpers from the back.
int ThreadPool::Stretch::claim(bool from_front) {
  std::uint64_t seen = bounds;
  while (seen % one_at_end < seen / one_at_end) {
    if (bounds.compare_exchange_weak(seen, from_front ? seen + 1 : seen - one_at_end)) {
      return static_cast<int>(from_front ? seen % one_at_end : seen / one_at_end - 1);
    }
  }
  return -1;
}

}  // namespace hone
