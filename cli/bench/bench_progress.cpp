#include "cli/bench/bench_progress.hpp"

#include <iostream>

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace hone {

void BenchProgress::Watcher::on_status(const RunStatus& status) {
  steps_ = status.steps;
  first_steps_ = first_steps_.value_or(steps_);
  if (progress_ != nullptr && steps_ > *first_steps_ && steps_ < job_.budget &&
      since_report_.seconds() > 0.25) {
    const auto budget = static_cast<double>(job_.budget);
    progress_->note(job_, 1 - static_cast<double>(steps_) / budget,
                    since_start_.seconds() * budget / static_cast<double>(steps_ - *first_steps_),
                    "");
    since_report_.restart();
  }
}

void BenchProgress::Watcher::on_evaluation(const std::string& progress) {
  if (progress_ != nullptr) {
    const double spent = static_cast<double>(steps_) / static_cast<double>(job_.budget);
    progress_->note(
        job_, std::max(1 - spent, 0.01), std::nullopt,
        concat(job_.row->env, ", ", job_.row->label, ", seed ", job_.seed, ". ", progress));
  }
}

std::optional<double> BenchProgress::Watcher::whole_seconds() const {
  return job_.score && first_steps_ == 0 ? std::optional(since_start_.seconds()) : std::nullopt;
}

void BenchProgress::finish(const BenchJob& job, std::optional<double> whole_seconds) {
  if (job.score || !job.error.empty()) {
    note(job, 0, whole_seconds,
         concat(job.row->env, ", ", job.row->label, ", seed ", job.seed, ": ",
                job.score ? score_figure(*job.score) : "failed: " + job.error));
  }
}

BenchProgress::BenchProgress(const std::vector<BenchJob>& jobs, int threads)
    : total_(jobs.size()), threads_(threads) {
  for (const BenchJob& job : jobs) {
    if (job.score) {
      costs_[job.row] = {job.train_seconds, job.budget};
    } else {
      shares_left_[&job] = 1;
    }
  }
  std::cerr << concat("Training ", shares_left_.size(), " of ", total_, " runs, ", threads,
                      " at a time\n");
}

BenchProgress::~BenchProgress() {
  std::cerr << (on_terminal_ ? "\r\x1b[K" : "");
}

void BenchProgress::note(const BenchJob& job, double share_left,
                         std::optional<double> whole_seconds, const std::string& news) {
  const std::scoped_lock lock(mutex_);
  shares_left_[&job] = share_left;
  if (share_left == 0) {
    shares_left_.erase(&job);
  }
  if (whole_seconds) {
    costs_[job.row] = {*whole_seconds, job.budget};
  }
  if (on_terminal_) {
    std::cerr << concat("\r\x1b[K", news, news.empty() ? "" : "\n", summary());
  } else if (!news.empty() || heartbeat_.is_due()) {
    std::cerr << concat(summary(), news.empty() ? "" : "  ", news, "\n");
    heartbeat_.beat();
  }
}

// A row that has not run yet is taken to cost as much as the others do on average, or less if it
// has fewer steps. More steps say little, since the agents that take most have the cheapest.
std::string BenchProgress::summary() const {
  std::string text = concat(total_ - shares_left_.size(), "/", total_, " runs");
  if (costs_.empty()) {
    return text;
  }
  const double usual_seconds =
      moments_of(costs_, [](const auto& entry) { return entry.second.seconds; }).mean;
  const double usual_steps = moments_of(costs_, [](const auto& entry) {
                               return static_cast<double>(entry.second.steps);
                             }).mean;
  double total = 0;
  double longest = 0;
  for (const auto& [job, share] : shares_left_) {
    const auto known = costs_.find(job->row);
    const double guess =
        usual_seconds * std::min(1.0, static_cast<double>(job->budget) / usual_steps);
    const double seconds = share * (known == costs_.end() ? guess : known->second.seconds);
    total += seconds;
    longest = std::max(longest, seconds);
  }
  return concat(text, "  ", duration_text(std::max(total / threads_, longest)), " left");
}

}  // namespace hone
