#include "cli/bench/jobs.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "cli/bench/bench_progress.hpp"
#include "core/config.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "core/thread_pool.hpp"
#include "core/trainer.hpp"

namespace hone {
namespace {

Compute compute_for(const Experiment& experiment, Compute compute) {
  if (experiment.torch_threads != 1) {
    throw InputError("torch_threads does not combine with a bench, whose runs share LibTorch");
  }
  if (experiment.backend != Backend::automatic) {
    if (compute.backend != Backend::automatic && compute.backend != experiment.backend) {
      throw InputError("backend=" + backend_name(experiment.backend) + " contradicts --backend");
    }
    compute.backend = experiment.backend;
  }
  compute.torch_threads = 1;
  return compute;
}

void require_same_settings(const RunFolder& folder, const SuiteRow& row, const Experiment& wanted) {
  const auto refuse = [&](const std::string& difference) {
    throw InputError(concat(quote(folder.path().string()), " was made with ", difference,
                            "; remove it, or choose another --out"));
  };
  if (const Config old = read_run_config(folder.config());
      old.agent != row.agent || old.env != row.env) {
    refuse(concat(old.agent, " on ", old.env));
  }
  const std::unique_ptr<Experiment> found = experiment_of(folder, row.env_name);
  if (const std::string difference = first_difference(found->settings, wanted.settings);
      !difference.empty()) {
    refuse(difference);
  }
}

void read_result(BenchJob& job) {
  if (!std::filesystem::exists(job.folder.result())) {
    return;
  }
  for (const Assignment& entry : read_config(job.folder.result()).assignments) {
    if (entry.key == "eval.mean") {
      job.score = parse_number(entry.text);
    } else if (entry.key == "train_seconds") {
      job.train_seconds = parse_number(entry.text).value_or(0);
    }
  }
}

void run_job(BenchJob& job, const Compute& compute, RunObserver& observer) {
  const bool exists = std::filesystem::exists(job.folder.config());
  const os::File lock = exists ? os::File::lock_folder(job.folder.path()) : job.folder.claim();
  const std::unique_ptr<Experiment> experiment =
      exists ? experiment_of(job.folder, job.row->env_name) : job.row->experiment(job.seed);
  Trainer(*experiment, compute_for(*experiment, compute), has_begun(job.folder))
      .run(job.folder, {.observers = {&observer}});
  read_result(job);
}

// Rank 0's list of what is left. An empty question asks for the number of the next job, which is
// empty if there is none. Any other tells how a job went, and whether its rank has been told to stop.
class JobBoard {
 public:
  JobBoard(std::vector<BenchJob>& jobs, BenchProgress& progress)
      : jobs_(jobs), progress_(progress) {}

  static std::string news_of(const BenchJob& job, std::size_t number,
                             std::optional<double> seconds) {
    return json_text(Json::array({number, job.score ? Json(*job.score) : Json(), job.train_seconds,
                                  job.error, seconds ? Json(*seconds) : Json(), os::stop_signal() != 0}));
  }

  std::string answer(const std::string& question) {
    if (!question.empty()) {
      record(Json::parse(question));
      return "";
    }
    while (next_ < jobs_.size() && jobs_[next_].score) {
      ++next_;
    }
    return next_ < jobs_.size() && !stopped_ && os::stop_signal() == 0 ? std::to_string(next_++) : "";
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

std::vector<BenchJob> plan_jobs(const Suite& suite, std::int64_t first_seed,
                                const std::filesystem::path& folder, const Compute& compute) {
  std::vector<BenchJob> jobs;
  for (const SuiteRow& row : suite.rows) {
    const std::unique_ptr<Experiment> experiment = row.experiment(first_seed);
    try {
      const Trainer trial(*experiment, compute_for(*experiment, compute), false);
    } catch (const InputError& error) {
      throw InputError(concat(row.origin, ": ", error.what()));
    }
    for (std::int64_t seed = first_seed; seed < first_seed + row.seeds; ++seed) {
      const RunFolder run(folder / file_name_for(row.env) / file_name_for(row.label) /
                          concat("seed", seed));
      BenchJob& job = jobs.emplace_back(&row, seed, run, experiment->run.steps);
      job.runs_alone =
          experiment->env->spec().single_instance || !experiment->env->spec().thread_safe;
      experiment->run.seed = seed;
      if (std::error_code ignored; std::filesystem::exists(run.config(), ignored)) {
        require_same_settings(run, row, *experiment);
        read_result(job);
      }
    }
  }
  std::ranges::stable_sort(jobs, {}, &BenchJob::seed);
  return jobs;
}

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

std::string file_name_for(const std::string& text) {
  constexpr std::size_t longest = 100;
  std::string name = text.substr(0, longest);
  const auto is_odd = [](char letter) {
    return !std::isalnum(letter, std::locale::classic()) &&
           std::string_view("-_=.").find(letter) == std::string_view::npos;
  };
  std::ranges::replace_if(name, is_odd, '_');
  const bool is_id = lookup_env(text) != nullptr && lookup_env(text)->id == text;
  if (is_id || (name == lower_case(text) && !name.starts_with('.'))) {
    return name;
  }
  const std::string_view whole = text;
  return concat(name.starts_with('.') ? "_" : "", name, "-", std::hex,
                hash_bytes({&whole, 1}) >> 16U);
}

}  // namespace hone
