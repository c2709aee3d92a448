#pragma once

#include <algorithm>

#include "core/base/stopwatch.hpp"

namespace hone {

// Paces the progress lines of a log: one every few seconds at first, and later one a minute.
class Heartbeat {
 public:
  bool is_due() const { return since_beat_.seconds() >= interval_; }
  // Says that a line was printed.
  void beat() {
    interval_ = std::clamp(since_start_.seconds() / 3, first_interval, 60.0);
    since_beat_.restart();
  }

 private:
  static constexpr double first_interval = 3;

  Stopwatch since_start_;
  Stopwatch since_beat_;
  double interval_ = first_interval;
};

}  // namespace hone
