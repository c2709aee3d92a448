#pragma once

// Suites of runs, as JSON: the built-in ones and those that users write.

#include <algorithm>
#include <cmath>

#include "cli/common/names.hpp"

namespace hone {

// A published result: the mean and the standard deviation over episodes, and what it was trained
// for.
struct Reference {
  double mean = 0;
  double deviation = 0;
  std::optional<std::int64_t> steps;
  bool lower_is_better = false;

  // The worst score that reproduces it.
  double pass_mark() const {
    return mean + (lower_is_better ? 1 : -1) * std::max(0.02 * std::abs(mean), deviation / 5);
  }
  bool is_met_by(double score) const {
    return lower_is_better ? score <= pass_mark() : score >= pass_mark();
  }
};

// One point of a grid, with its names as Hone spells them.
struct SuiteRow {
  std::string label;
  std::string agent;
  std::string env;
  // As `open_env` takes it.
  std::string env_name;
  std::vector<Assignment> settings;
  std::optional<Reference> reference;
  int seeds = 0;
  // The tag that its chart shows. Empty for the return.
  std::string metric;
  // Its `run.score_metric`.
  std::string score_metric;
  // Where the suite has it, for messages.
  std::string origin;

  // The tag under which training logs what it is scored by. Empty for the return.
  std::string score_tag() const { return score_metric.empty() ? "" : "rollout/" + score_metric; }
  // The preset, held to the reference's steps, and then the row's settings.
  std::unique_ptr<Experiment> experiment(std::int64_t seed) const;
};

struct Suite {
  std::string name;
  std::vector<SuiteRow> rows;
  // Hone's own curves for a built-in suite, as a bench writes them to curves.json. Otherwise empty.
  std::string_view recorded;
};

inline constexpr int most_seeds = 10'000;

// `name` is a built-in suite or a file. Throws an InputError that names the line of the first
// mistake.
Suite load_suite(const std::string& name);

}  // namespace hone
