#include "cli/bench/jobs.hpp"

#include <hone/core/error.hpp>
#include <locale>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/history/history.hpp"
#include "core/io/config.hpp"
#include "core/io/release_0_1.hpp"
#include "core/run/session_core.hpp"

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

// A row that release 0.1 began goes on with that release's defaults.
std::vector<Assignment> old_defaults_of(const RunFolder& folder, const SuiteRow& row) {
  std::vector<Assignment> stored = read_run_config(folder.config()).assignments;
  std::erase_if(stored, [&](const Assignment& setting) {
    return !is_default_of_release_0_1(setting, row.agent) ||
           find_assignment(row.settings, setting.key) != nullptr;
  });
  return stored;
}

void read_result(BenchJob& job) {
  const RunOutcome outcome = read_outcome(job.folder);
  job.score = outcome.score;
  job.train_seconds = outcome.train_seconds;
}

}  // namespace

std::vector<BenchJob> plan_jobs(const Suite& suite, std::int64_t first_seed,
                                const std::filesystem::path& folder, const Compute& compute) {
  std::vector<BenchJob> jobs;
  for (const SuiteRow& row : suite.rows) {
    const std::unique_ptr<Experiment> experiment = row.experiment(first_seed);
    try {
      const SessionCore trial(*experiment, compute_for(*experiment, compute), false);
    } catch (const InputError& error) {
      throw InputError(concat(row.origin, ": ", error.what()));
    }
    std::vector<Assignment> old_defaults;
    for (std::int64_t seed = first_seed; seed < first_seed + row.seeds; ++seed) {
      const RunFolder run(folder / file_name_for(row.env) / file_name_for(row.label) /
                          concat("seed", seed));
      BenchJob& job = jobs.emplace_back(&row, seed, run, experiment->run.steps);
      job.runs_alone =
          experiment->env->spec().single_instance || !experiment->env->spec().thread_safe;
      experiment->run.seed = seed;
      if (std::error_code ignored; std::filesystem::exists(run.config(), ignored)) {
        if (seed == first_seed && read_run_config(run.config()).env == row.env) {
          old_defaults = old_defaults_of(run, row);
          experiment->settings.apply(old_defaults);
        }
        require_same_settings(run, row, *experiment);
        read_result(job);
      }
      job.old_defaults = old_defaults;
    }
  }
  std::ranges::stable_sort(jobs, {}, &BenchJob::seed);
  return jobs;
}

void run_job(BenchJob& job, const Compute& compute, RunObserver& observer) {
  const bool exists = std::filesystem::exists(job.folder.config());
  const os::FolderLock lock = exists ? os::FolderLock(job.folder.path()) : job.folder.claim();
  const std::unique_ptr<Experiment> experiment =
      exists ? experiment_of(job.folder, job.row->env_name) : job.row->experiment(job.seed);
  experiment->settings.apply(job.old_defaults);
  const SessionCore::Result result =
      SessionCore(*experiment, compute_for(*experiment, compute), has_begun(job.folder))
          .train(job.folder, {.observers = {&observer}});
  read_result(job);
  if (result.finished && !job.score) {
    throw std::runtime_error(
        concat("no episode of its final evaluation gave it a score by ",
               job.row->score_metric.empty() ? "return" : quote(job.row->score_metric)));
  }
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
  return concat(name.starts_with('.') ? "_" : "", name, "-",
                hexadecimal(hash_bytes({&whole, 1}) >> 16U));
}

}  // namespace hone
