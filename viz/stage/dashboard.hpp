#pragma once

#include <map>
#include <mutex>

#include "core/run/run_plan.hpp"
#include "viz/charts/chart.hpp"
#include "viz/stage/stage.hpp"

namespace hone {

// The view of a run in progress. The run feeds it from its own thread, and never waits for more
// than a copy; the window's thread draws it.
class Dashboard final : public RunObserver {
 public:
  explicit Dashboard(std::string agent) : agent_(std::move(agent)) {}

  void on_status(const RunStatus& status) override;
  void on_log(std::int64_t step, const std::vector<Metric>& metrics,
              const PolicySource& policy) override;

  // Hands the newest policy to `stage`, and draws that beside the curves.
  Scene draw(Stage& stage);

 private:
  // A curve that halves its resolution whenever it grows too long.
  struct Trend {
    std::vector<Estimate> points;
    int stride = 1;
    int pending = 0;

    void add(double step, double value);
  };

  std::string agent_;
  std::mutex mutex_;
  RunStatus status_;
  std::map<std::string, Trend> trends_;
  std::unique_ptr<Policy> newest_;
  std::int64_t newest_step_ = 0;
};

}  // namespace hone
