#pragma once

#include <atomic>
#include <functional>
#include <hone/core/evaluate.hpp>
#include <mutex>

#include "core/base/heartbeat.hpp"

namespace hone {

// What only the run loop and the commands decide about an evaluation.
struct EvalPlan {
  static bool never() { return false; }

  Purpose purpose = Purpose::test;
  // Asked before each step, on any thread. Once it has said yes, the result is of no use.
  std::function<bool()> gives_up = never;
  // Gets a line of progress now and then, on any thread but on one at a time.
  std::function<void(const std::string&)> report;
};

Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options,
                    const EvalPlan& plan);

// Carries a plan out among the threads of one evaluation.
class EvalMonitor {
 public:
  // Where the task has no time limit, an episode is cut after this many steps.
  static constexpr int longest_unlimited = 1'000'000;

  // `plan` must outlive it.
  EvalMonitor(const EvalPlan& plan, int episodes, bool has_time_limit)
      : plan_(plan), episodes_(episodes), has_time_limit_(has_time_limit) {}

  // Whether to take another step in an episode that has `length` so far.
  bool goes_on(std::int64_t length);
  void count_episode() { ++finished_; }

 private:
  const EvalPlan& plan_;
  int episodes_;
  bool has_time_limit_;
  std::atomic<int> finished_ = 0;
  Stopwatch watch_;
  std::mutex mutex_;
  Heartbeat heartbeat_;
};

}  // namespace hone
