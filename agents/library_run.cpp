#include "agents/library_run.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/pool_play.hpp"
#include "agents/registry.hpp"
#include "agents/run_players.hpp"
#include "core/text.hpp"
#include "core/trainer.hpp"

namespace hone {
namespace {

class CallbackObserver final : public RunObserver {
 public:
  explicit CallbackObserver(const TrainOptions& options) : on_log_(options.on_log) {}

  void on_log(std::int64_t step, const std::vector<Metric>& metrics,
              const Policy& policy) override {
    LogPoint point{.step = step, .policy = &policy};
    for (const auto& [tag, value] : metrics) {
      point.metrics[tag] = value;
    }
    stopped_ = on_log_ && on_log_(point) == Next::stop;
  }
  bool has_seen_enough() const override { return stopped_; }

 private:
  std::function<Next(const LogPoint&)> on_log_;
  bool stopped_ = false;
};

void resume_with(Experiment& experiment, const RunFolder& folder,
                 const std::vector<Assignment>& changes) {
  experiment.continue_run(folder);
  for (const Assignment& change : changes) {
    const Setting* setting = experiment.settings.find(change.key);
    const std::string before = setting != nullptr ? setting->text() : "(unset)";
    experiment.settings.apply({change});
    if (change.key != "steps" && experiment.settings.find(change.key)->text() != before) {
      throw InputError(concat(quote(folder.path().string()), " was made with ", change.key, "=",
                              before, ", and a resumed run can change only its steps"));
    }
  }
}

TrainResult train_named(Experiment::Named<AgentFactory> agent, std::string_view preset,
                        EnvFactory& env, const TrainOptions& options,
                        const std::function<bool()>& interrupted) {
  if (options.env_name.empty() || (options.resume && options.out.empty())) {
    throw InputError("a run needs an env_name, and to resume, its folder as `out`");
  }
  const std::shared_ptr<EnvFactory> borrowed(&env, [](EnvFactory*) {});
  Experiment experiment(std::move(agent), {options.env_name, borrowed}, preset);
  allow_run_players(env, options.env_name);
  const std::vector<Assignment> changes = parse_assignments(options.settings, "settings");
  RunFolder folder(options.out);
  std::optional<os::File> lock;
  if (options.resume && std::filesystem::exists(folder.config())) {
    lock.emplace(os::File::lock_folder(folder.path()));
    resume_with(experiment, folder, changes);
  } else {
    experiment.apply_preset(changes);
  }
  Trainer trainer(experiment,
                  {experiment.backend, options.device, options.threads, experiment.torch_threads},
                  lock && has_begun(folder));
  if (!lock) {
    folder = options.out.empty() ? experiment.new_folder() : folder;
    lock.emplace(folder.claim());
  }
  CallbackObserver observer(options);
  Trainer::Result result =
      trainer.run(folder, {.interrupted = interrupted, .observers = {&observer}});
  return {folder.path(), result.status.steps, result.finished, std::move(result.policy),
          std::move(result.score)};
}

bool never() {
  return false;
}

}  // namespace

double LogPoint::operator[](const std::string& tag) const {
  const auto found = metrics.find(tag);
  return found == metrics.end() ? NAN : found->second;
}

TrainResult train_until(const std::function<bool()>& interrupted, std::string_view agent,
                        EnvFactory& env, const TrainOptions& options) {
  const AgentEntry& entry = find_agent(agent);
  return train_named({std::string(entry.name), entry.factory()},
                     find_preset(entry, options.env_name), env, options, interrupted);
}

TrainResult train(std::string_view agent, EnvFactory& env, const TrainOptions& options) {
  return train_until(never, agent, env, options);
}

TrainResult train(const std::string& name, std::unique_ptr<AgentFactory> agent, EnvFactory& env,
                  const TrainOptions& options) {
  if (name.empty() || lookup_agent(name) != nullptr) {
    throw InputError("an agent of your own needs a name of its own, not " + quote(name));
  }
  return train_named({name, with_pool_play(std::move(agent))}, "", env, options, never);
}

}  // namespace hone
