#pragma once

// What a bench's runs add up to, as numbers and as text.

#include "cli/bench/jobs.hpp"
#include "core/base/statistics.hpp"
#include "core/io/json.hpp"

namespace hone {

struct RowResult {
  const SuiteRow* row = nullptr;
  std::vector<const BenchJob*> jobs;  // in order of their seeds
  // The interquartile mean over them. Unset unless every one has finished.
  std::optional<double> score;
  Interval interval;

  bool is_over_budget() const;
  // Without a reference, whether every run finished.
  bool passed() const;
};

// Those of one environment stand together.
std::vector<RowResult> results_of(const Suite& suite, const std::vector<BenchJob>& jobs);

Json results_json(const std::vector<RowResult>& results);
// A Markdown table, and then the failures.
std::string results_text(const std::vector<RowResult>& results);

// A user's text on one line of Markdown, where it shows as it was typed.
std::string markdown_text(std::string_view text);

}  // namespace hone
