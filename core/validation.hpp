#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/evaluate.hpp>
#include <hone/core/metrics.hpp>
#include <limits>

#include "core/run_folder.hpp"

namespace hone {

// The evaluations during a run, and the best policy that they have found.
class Validation {
 public:
  Validation(const EnvFactory& env, const RunFolder& folder, const EvalOptions& options)
      : env_(env), folder_(folder), options_(options) {}

  // Sets the eval/ metrics, and saves the policy if it is the best so far.
  Evaluation judge(const Policy& policy, Metrics& metrics);

  void archive(const Archive& archive);
  // Puts the best policy of a loaded checkpoint back into the folder.
  void restore_best() const;

 private:
  const EnvFactory& env_;
  const RunFolder& folder_;
  EvalOptions options_;
  double best_score_ = -std::numeric_limits<double>::infinity();
  std::vector<std::uint8_t> best_file_;
};

}  // namespace hone
