#include <hone/core/error.hpp>
#include <iostream>

#include "cli/bench/figures.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/options.hpp"
#include "core/base/text.hpp"
#include "core/io/json.hpp"
#include "core/run/team_run.hpp"

namespace hone {
namespace {

class BenchCommand final : public Command {
 public:
  explicit BenchCommand(Team& team) : team_(team) {}

  bool shares_work() const override { return true; }
  void declare(Flags& flags) override {
    flags.text("SUITE", "", name_, "A JSON file, or a built-in suite such as quick");
    flags.count("--seeds", seeds_, 1, most_seeds, "Seeds for every row, in place of the suite's");
    flags.count("--first-seed", first_seed_, 0, unbounded - most_seeds, "1 unless given");
    flags.texts("--only", "AGENT/ENV", only_, "Just these rows; either side may be left out");
    flags.text("--out", "DIR", out_, "Folder of the runs and the report; bench/SUITE unless given");
    compute_.declare(flags);
    flags.toggle("--json", json_, "Print the result as one JSON object");
  }

  int run() override {
    const Suite suite = chosen_rows();
    const std::filesystem::path folder = out_.empty() ? "bench/" + suite.name : out_;
    // The ranks share out the runs, and each run has one.
    Team single({.local_rank = team_.place().local_rank});
    Compute compute = compute_.resolve(team_);
    compute.team = &single;
    std::vector<BenchJob> jobs = plan_jobs(suite, first_seed_.value_or(1), folder, compute);
    for (const BenchJob& job : jobs) {
      if (job.runs_alone) {
        require_instance_for_each(team_, job.row->experiment(job.seed)->env->spec());
      }
    }
    os::catch_stop_signals();
    team_.meet();
    const std::optional<os::FolderLock> lock =
        team_.leads() ? std::optional(hold(folder)) : std::nullopt;
    os::warn_of_excess(compute.threads);
    run_jobs(jobs, compute, team_);
    const bool stopped = team_.any(os::stop_signal() != 0);
    if (!team_.leads()) {
      return 0;
    }
    if (stopped) {
      std::cerr << "Saved. The same command goes on from here.\n";
      return stopped_status();
    }
    // A report on some of the rows must not pass for, or replace, that on all.
    const std::filesystem::path report_folder = only_.empty() ? folder : folder / "only";
    std::filesystem::create_directory(report_folder);
    return report(suite, results_of(suite, jobs), report_folder);
  }

 private:
  Suite chosen_rows() const {
    Suite suite = load_suite(name_);
    std::vector<bool> wanted(suite.rows.size(), only_.empty());
    for (const std::string& pattern : only_) {
      const std::size_t slash = pattern.find('/');
      const std::string agent = pattern.substr(0, slash);
      const std::string env = slash == std::string::npos ? "" : pattern.substr(slash + 1);
      bool any = false;
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if ((agent.empty() || find_agent(agent).name == suite.rows[i].agent) &&
            (env.empty() || open_env(env).id == suite.rows[i].env)) {
          wanted[i] = any = true;
        }
      }
      if (!any) {
        throw InputError(concat("no row of ", name_, " is ", quote(pattern)));
      }
    }
    std::vector<SuiteRow> all = std::exchange(suite.rows, {});
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].seeds = static_cast<int>(seeds_.value_or(all[i].seeds));
      if (wanted[i]) {
        suite.rows.push_back(std::move(all[i]));
      }
    }
    return suite;
  }

  static os::FolderLock hold(const std::filesystem::path& folder) {
    try {
      std::filesystem::create_directories(folder);
      os::FolderLock lock(folder);
      os::try_writing(folder / "report.md");
      return lock;
    } catch (const std::system_error& error) {
      throw InputError(
          concat("cannot write to ", quote(folder.string()), ": ", error.code().message()));
    }
  }

  int report(const Suite& suite, const std::vector<RowResult>& results,
             const std::filesystem::path& folder) const {
    const bool passed = std::ranges::all_of(results, &RowResult::passed);
    const Json json{{"suite", suite.name},
                    {"out", folder.string()},
                    {"passed", passed},
                    {"rows", results_json(results)}};
    os::replace_file(folder / "report.json", json_text(json, 2) + '\n');
    std::string page =
        concat("# ", markdown_text(suite.name),
               "\n\nA score is the interquartile mean over seeds of what the final "
               "policy earns on new episodes, or of the metric that is named beside it. A curve is "
               "the mean return of the last 100 training "
               "episodes, so it lags and includes exploration. A recorded curve is the one that "
               "Hone's own run of the suite gave.\n\n",
               results_text(results));
    for (const std::string& picture : write_figures(suite, results, folder)) {
      page += concat("\n![", markdown_text(std::filesystem::path(picture).stem().string()), "](",
                     picture, ")\n");
    }
    os::replace_file(folder / "report.md", page);
    (json_ ? std::cerr : std::cout)
        << results_text(results) << "\nReport: " << (folder / "report.md").string() << '\n';
    if (json_) {
      std::cout << json_text(json) << '\n';
    }
    return passed ? 0 : 1;
  }

  Team& team_;
  std::string name_;
  std::optional<std::int64_t> seeds_;
  std::optional<std::int64_t> first_seed_;
  std::vector<std::string> only_;
  std::string out_;
  ComputeFlags compute_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command(Team& team) {
  return std::make_unique<BenchCommand>(team);
}

}  // namespace hone
