#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/evaluate.hpp>
#include <hone/core/metrics.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/os/os.hpp"
#include "core/run/run_folder.hpp"
#include "core/run/run_plan.hpp"

namespace hone {

// The files of a run that only grow.
class RunLog {
 public:
  // Starts the logs, or, given what `save` stored, cuts them back to where they were then. That is
  // why a resumed run's logs have no gap and no repeat.
  RunLog(const RunFolder& folder, const RunPlan& plan, const Archive* saved);

  // The episodes of a round, spread evenly over its span of training time. `infos` has
  // the plan's `TaskMetrics::info_names`.
  void add_episodes(std::span<const Episode> episodes, const InfoTable& infos, double from_seconds,
                    double to_seconds);
  void add_evaluation(std::int64_t step, const Evaluation& evaluation);
  // Writes a log point, and all episodes so far.
  void add_metrics(std::int64_t step, std::span<const Metric> metrics);

  // Puts the logs on the disk and stores their lengths.
  void save(const Archive& archive);

 private:
  void write_episodes();

  std::vector<std::string> info_names_;
  os::File metrics_;
  os::File evaluations_;
  os::File monitor_;
  os::File events_;
  std::string unwritten_episodes_;
};

}  // namespace hone
