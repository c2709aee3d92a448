// Handing a bench's jobs to threads and ranks.

#include <cmath>

#include "cli/bench/bench_progress.hpp"
#include "core/base/text.hpp"
#include "core/io/json.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

// Rank 0's list of what is left. An empty question asks for the number of the next job, which is
// empty if there is none. Any other tells how a job went, and whether its rank has been told to
// stop.
class JobBoard {
 public:
  JobBoard(std::vector<BenchJob>& jobs, BenchProgress& progress)
      : jobs_(jobs), progress_(progress) {}

  static std::string news_of(const BenchJob& job, std::size_t number,
                             std::optional<double> seconds) {
    return json_text(
        Json::array({number, job.score ? Json(*job.score) : Json(), job.train_seconds, job.error,
                     seconds ? Json(*seconds) : Json(), os::stop_signal() != 0}));
  }

  std::string answer(const std::string& question) {
    if (!question.empty()) {
      record(parse_ordered_json(question));
      return "";
    }
    while (next_ < jobs_.size() && jobs_[next_].score) {
      ++next_;
    }
    return next_ < jobs_.size() && !stopped_ && os::stop_signal() == 0 ? std::to_string(next_++)
                                                                       : "";
  }

 private:
  void record(const Json& news) {
    const auto number = [](const Json& value) {
      return value.is_null() ? std::nullopt : std::optional(value.get<double>());
    };
    BenchJob& job = jobs_.at(news[0].get<std::size_t>());
    job.score = number(news[1]);
    job.train_seconds = news[2].get<double>();
    job.error = news[3].get<std::string>();
    progress_.finish(job, number(news[4]));
    stopped_ |= news[5].get<bool>();
  }

  std::vector<BenchJob>& jobs_;
  BenchProgress& progress_;
  std::size_t next_ = 0;
  bool stopped_ = false;
};

// `progress` is null on all ranks but 0.
void take_jobs(std::vector<BenchJob>& jobs, const Compute& compute, BenchProgress* progress,
               const Team::Dialogue& ask) {
  while (os::stop_signal() == 0) {
    const std::optional<std::int64_t> number = parse_integer(ask(""));
    if (!number) {
      return;
    }
    BenchJob& job = jobs.at(*number);
    BenchProgress::Watcher watcher(progress, job);
    try {
      run_job(job, compute, watcher);
    } catch (const std::exception& error) {
      job.error = split(error.what(), '\n')[0];
    }
    ask(JobBoard::news_of(job, *number, watcher.whole_seconds()));
  }
}

}  // namespace

void run_jobs(std::vector<BenchJob>& jobs, const Compute& compute, Team& team) {
  const auto is_open = [](const BenchJob& job) { return !job.score; };
  const auto open = static_cast<int>(std::ranges::count_if(jobs, is_open));
  if (!team.any(open > 0)) {
    return;
  }
  const int cores = os::thread_count(compute.threads);
  const bool alone = std::ranges::any_of(
      jobs, [&](const BenchJob& job) { return is_open(job) && job.runs_alone; });
  ThreadPool pool(alone ? 1 : std::clamp((open + team.size() - 1) / team.size(), 1, cores));
  Compute each = compute;
  each.threads = cores / pool.size();
  const auto at_once = static_cast<int>(std::lround(team.mean(pool.size()) * team.size()));
  std::optional<BenchProgress> progress;
  std::optional<JobBoard> board;
  if (team.leads()) {
    board.emplace(jobs, progress.emplace(jobs, at_once));
  }
  team.consult([&](const std::string& question) { return board->answer(question); },
               [&](const Team::Dialogue& ask) {
                 pool.for_each(pool.size(), [&](int /*item*/, int /*thread*/) {
                   take_jobs(jobs, each, progress ? &*progress : nullptr, ask);
                 });
               });
}

}  // namespace hone
