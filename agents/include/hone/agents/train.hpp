#pragma once

#include <filesystem>
#include <functional>
#include <hone/core/agent.hpp>
#include <hone/core/evaluate.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hone {

/// What a run logs every `log_every` steps.
struct LogPoint {
  std::int64_t step = 0;
  /// By their tags in metrics.jsonl.
  std::map<std::string, double> metrics;
  /// As it is now. Clone it to keep it.
  const Policy* policy = nullptr;

  /// NaN where the tag has no value at this point, so that a comparison is false.
  double operator[](const std::string& tag) const;
};

enum class Next : std::uint8_t { go_on, stop };

struct TrainOptions {
  /// As `--set` takes them, such as "steps=50000" or "env.gravity=-5".
  std::vector<std::string> settings{};
  /// Called on the thread that trains. A run that it stops is saved, and can be resumed.
  std::function<Next(const LogPoint&)> on_log{};
  /// The run's folder. A new one under runs/ unless given.
  std::filesystem::path out{};
  /// Goes on with the run in `out`, if there is one. Only `steps` may then differ from its
  /// settings.
  bool resume = false;
  /// The environment's name in the run's files. A built-in environment's id brings its preset, and
  /// a plug-in's name lets `hone` open the run with that plug-in.
  std::string env_name = "Custom";
  /// "cpu", "cuda" or "cuda:N".
  std::string device = "cpu";
  /// For environments and search; 0 is every core.
  int threads = 0;
  /// A second factory with the same spaces, for evaluation and the final score. It keeps its own
  /// options, but for the settings under "run.eval_env.", and must outlive the run.
  EnvFactory* eval_env = nullptr;
};

struct TrainResult {
  /// Empty for a `Session` without a run folder.
  std::filesystem::path run;
  std::int64_t steps = 0;
  /// Whether the budget is spent.
  bool finished = false;
  std::unique_ptr<Policy> policy;
  /// Of that policy on `final_eval_episodes` new episodes. Only an interruption, such as
  /// `HostedTraining::stop`, leaves it out.
  std::optional<Evaluation> score;
};

/// Trains a built-in agent as `hone train` does, but prints no progress and catches no signals.
/// Settings under "env." stay in `env`. Throws InputError before any file is written if the input
/// is bad, and NumericError on a NaN. It is a `Session` that learns once and finishes.
TrainResult train(std::string_view agent, EnvFactory& env, const TrainOptions& options = {});

/// The same for an agent of your own, which the run's files call `name`.
TrainResult train(const std::string& name, std::unique_ptr<AgentFactory> agent, EnvFactory& env,
                  const TrainOptions& options = {});

}  // namespace hone
