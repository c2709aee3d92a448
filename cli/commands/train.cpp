#include <hone/core/error.hpp>

#include "agents/distributions/action_scaling.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/subject.hpp"
#include "cli/training/training.hpp"
#include "core/base/text.hpp"
#include "core/io/config.hpp"
#include "core/io/release_0_1.hpp"

namespace hone {
namespace {

class TrainCommand final : public Command {
 public:
  explicit TrainCommand(Team& team) : team_(team) {}

  bool shares_work() const override { return true; }
  void declare(Flags& flags) override {
    flags.text("AGENT", "", agent_, "As in `hone list`");
    flags.text("ENV", "", env_, env_help);
    flags.count("--seed", seed_, 0, unbounded, "Seed of every random stream");
    flags.text("--out", "DIR", out_, "The run's folder; a new one under runs/ unless given");
    flags.texts("--set", "KEY=VALUE", sets_, "Change a setting; see `hone describe`");
    flags.text("--config", "FILE", config_, "Settings as JSON, such as a run's config.json");
    flags.toggle("--no-preset", no_preset_, "Start from the defaults, not the tuned settings");
    flags.text("--init-from", "RUN", init_from_, "Start from this run's weights and normaliser");
    source_.declare(flags);
    training_.declare(flags);
  }

  int run() override {
    find_agent(agent_);  // before any of the user's code is loaded
    const std::unique_ptr<Experiment> made = make_experiment(agent_, env_);
    Experiment& experiment = *made;
    const Config config = config_.empty() ? Config() : read_config(config_);
    std::vector<Assignment> changes = changes_in(config, experiment);
    std::ranges::copy(parse_sets(sets_), std::back_inserter(changes));
    if (no_preset_) {
      experiment.settings.apply(changes);
    } else {
      experiment.apply_preset(changes);
    }
    if (is_of_release_0_1(config)) {
      keep_to_release_0_1(experiment, changes);
    }
    training_.env = names_code(env_) ? env_ : "";
    experiment.run.seed = seed_.value_or(experiment.run.seed);
    if (!init_from_.empty()) {
      refuse_initialisation_settings();
      const RunFolder source = RunFolder::existing(init_from_);
      experiment.init_from = source_.choose(source).path.string();
      if (find_assignment(parse_sets(sets_), bridge_version_key) == nullptr) {
        inherit(bridge_version_key, experiment, source);
      }
      if (find_assignment(changes, shared_extractor_key) == nullptr) {
        inherit(shared_extractor_key, experiment, source);
      }
      inherit_from_clone(experiment, source, changes);
    } else if (source_.best || source_.at) {
      throw InputError("--best and --at need --init-from");
    }
    return train(experiment, training_, team_,
                 {.hold_folder = [&] { return hold_folder(experiment); }});
  }

 private:
  std::vector<Assignment> changes_in(const Config& config, const Experiment& experiment) const {
    const bool other_agent =
        !config.agent.empty() && lower_case(config.agent) != experiment.agent_name;
    const EnvEntry* built_in = lookup_env(config.env);
    const bool other_env = !config.env.empty() && config.env != env_ &&
                           config.env != experiment.env_id &&
                           (built_in != nullptr ? built_in->id : config.env) != experiment.env_id;
    if (other_agent && team_.leads()) {
      warn(concat(config_, " was written for ", quote(config.agent),
                  ", and its settings replace all that set ", experiment.agent_name, " apart"));
    }
    std::vector<Assignment> changes = config.assignments;
    if (other_env) {
      std::erase_if(changes, [](const Assignment& change) {
        return change.key.starts_with("env.") || change.key.starts_with(eval_env_prefix);
      });
      if (team_.leads()) {
        warn(concat(config_, " was written for ", quote(config.env),
                    ", so its env. settings are left out"));
      }
    }
    return changes;
  }

  // So that a run's config.json repeats the run, though later settings have other defaults.
  void keep_to_release_0_1(Experiment& experiment, const std::vector<Assignment>& changes) const {
    const auto is_open = [&](std::string_view key) {
      return experiment.settings.find(key) != nullptr && find_assignment(changes, key) == nullptr;
    };
    if (is_open(bridge_version_key)) {
      experiment.settings.apply({{std::string(bridge_version_key), "1", config_}});
    }
    // Weights bring their own scaling. Where it makes no difference it stays too, so that plots
    // draw the two runs as one line.
    if (init_from_.empty() && is_open("scale_actions") &&
        !elements_to_stretch(experiment.env->spec().action, ActionScaling::automatic).empty()) {
      experiment.settings.apply({{"scale_actions", "none", config_}});
    }
  }

  // The weights expect an observation's parts in the order in which they were trained, and the
  // extractor that they were trained with.
  static void inherit(std::string_view key, Experiment& experiment, const RunFolder& source) {
    const Config config = read_run_config(source.config());
    const Assignment* stored = find_assignment(config.assignments, key);
    if (stored != nullptr && experiment.settings.find(stored->key) != nullptr) {
      experiment.settings.apply({*stored});
    }
  }

  // No preset was tuned for a clone's network, so that wins unless the user says otherwise.
  static void inherit_from_clone(Experiment& experiment, const RunFolder& source,
                                 const std::vector<Assignment>& changes) {
    if (read_run_config(source.config()).agent != "bc") {
      return;
    }
    for (const char* key :
         {"net_arch", "activation", "layer_norm", "norm_obs", "clip_obs", "frame_stack",
          "embedding_size", "conv_channels", "conv_kernels", "conv_strides", "residual_blocks",
          "residual_channels", "features_dim", "custom_network"}) {
      if (find_assignment(changes, key) == nullptr) {
        inherit(key, experiment, source);
      }
    }
  }

  void refuse_initialisation_settings() const {
    for (const Assignment& change : parse_sets(sets_)) {
      for (const char* name :
           {"ortho_init", "log_std_init", "head_init", "noisy_std", "initial_q"}) {
        if (change.key == name) {
          throw InputError(change.key +
                           " does not combine with --init-from, which gives the weights");
        }
      }
    }
  }

  HeldFolder hold_folder(const Experiment& experiment) const {
    const RunFolder folder = out_.empty() ? experiment.new_folder() : RunFolder(out_);
    return {folder, folder.claim()};
  }

  Team& team_;
  std::string agent_;
  std::string env_;
  std::optional<std::int64_t> seed_;
  std::string out_;
  std::vector<std::string> sets_;
  std::string config_;
  bool no_preset_ = false;
  std::string init_from_;
  PolicyFlags source_;
  TrainingFlags training_;
};

}  // namespace

std::unique_ptr<Command> train_command(Team& team) {
  return std::make_unique<TrainCommand>(team);
}

}  // namespace hone
