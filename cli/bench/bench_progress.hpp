#pragma once

#include <map>
#include <mutex>

#include "cli/bench/jobs.hpp"
#include "core/base/heartbeat.hpp"

namespace hone {

// Tells stderr of each run that ends, and of the time that is left.
class BenchProgress {
 public:
  // Follows one job, on the thread that runs it.
  class Watcher final : public RunObserver {
   public:
    // `progress` may be null.
    Watcher(BenchProgress* progress, const BenchJob& job) : progress_(progress), job_(job) {}

    void on_status(const RunStatus& status) override;
    void on_evaluation(const std::string& progress) override;
    // What the job took, if it has run from start to finish.
    std::optional<double> whole_seconds() const;

   private:
    BenchProgress* progress_;
    const BenchJob& job_;
    std::optional<std::int64_t> first_steps_;
    std::int64_t steps_ = 0;
    Stopwatch since_start_;
    Stopwatch since_report_;
  };

  BenchProgress(const std::vector<BenchJob>& jobs, int threads);
  BenchProgress(const BenchProgress&) = delete;
  BenchProgress& operator=(const BenchProgress&) = delete;
  ~BenchProgress();

  void finish(const BenchJob& job, std::optional<double> whole_seconds);

 private:
  struct RunCost {
    double seconds = 0;
    std::int64_t steps = 0;
  };

  // `share_left` is of the job's budget. `whole_seconds` is what all of it takes, where that is
  // known.
  void note(const BenchJob& job, double share_left, std::optional<double> whole_seconds,
            const std::string& news);
  std::string summary() const;

  std::size_t total_;
  int threads_;
  bool on_terminal_ = os::terminal_columns() > 0;
  std::mutex mutex_;
  std::map<const BenchJob*, double> shares_left_;
  std::map<const SuiteRow*, RunCost> costs_;
  Heartbeat heartbeat_;
};

}  // namespace hone
