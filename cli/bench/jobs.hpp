#pragma once

// The runs of a bench.

#include "cli/bench/suite.hpp"

namespace hone {

struct BenchJob {
  const SuiteRow* row = nullptr;
  std::int64_t seed = 0;
  RunFolder folder;
  std::int64_t budget = 0;
  // Its environment allows no second instance, or none on another thread.
  bool runs_alone = false;

  // Defaults that have changed since release 0.1 made other runs of its row.
  std::vector<Assignment> old_defaults;

  // Once it has finished.
  std::optional<double> score;
  double train_seconds = 0;
  // Why it failed, if it did.
  std::string error;
};

// A job for each seed of each row, every row's first seed first, with what `folder` holds already.
// Throws InputError if a row cannot be trained, or the folder has a run of it with other settings.
std::vector<BenchJob> plan_jobs(const Suite& suite, std::int64_t first_seed,
                                const std::filesystem::path& folder, const Compute& compute);

// Trains or resumes one, and gives it its score if it finishes.
void run_job(BenchJob& job, const Compute& compute, RunObserver& observer);

// Trains or resumes all that have no score, several at once, until a stop signal arrives. A
// thread of any rank takes the next when it is free, and rank 0 gets all the results.
void run_jobs(std::vector<BenchJob>& jobs, const Compute& compute, Team& team);

// `text` as part of a file's name. Texts that differ give names that differ in more than letter
// case.
std::string file_name_for(const std::string& text);

}  // namespace hone
