#include "core/run/eval_env.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/env/fit.hpp"
#include "core/games/game_factory.hpp"
#include "core/players/multi_factory.hpp"

namespace hone {
namespace {

std::vector<Assignment> assignments_under(std::string_view prefix, const Settings& settings) {
  std::vector<Assignment> assignments;
  for (const Setting& setting : settings.all()) {
    if (setting.name().starts_with(prefix)) {
      assignments.push_back({setting.name(), setting.text(), setting.name()});
    }
  }
  return assignments;
}

void prepare_players(const MultiFactory& training, EnvFactory& env) {
  auto* multi = dynamic_cast<MultiFactory*>(&env);
  if (multi == nullptr || multi->is_symmetric() != training.is_symmetric() ||
      !std::ranges::equal(multi->roster().spec.roles, training.roster().spec.roles, {},
                          &RoleSpec::name, &RoleSpec::name)) {
    throw InputError("the environment needs the same roles as in training");
  }
  multi->runs().set_loader(training.runs().loader());
  multi->load_players();
  for (int role = 0; const RoleSpec& spec : multi->roster().spec.roles) {
    require_fit(training.roster().role_spec(role), multi->roster().role_spec(role));
    if (training.duty_of(role) == MultiFactory::Duty::filled &&
        multi->duty_of(role) != MultiFactory::Duty::filled) {
      throw InputError(
          concat("nothing plays the role ", spec.name, ", which the run has no policy for"));
    }
    ++role;
  }
}

}  // namespace

std::shared_ptr<EnvFactory> make_eval_env(const Experiment& experiment) {
  EnvFactory* given = experiment.given_eval_env;
  if (given == nullptr && experiment.eval_options.empty()) {
    return nullptr;
  }
  if (as_game(*experiment.env) != nullptr) {
    throw InputError(
        "a board game has no other environment for evaluation; env.eval_opponents sets whom it is "
        "evaluated against");
  }
  if (given == experiment.env.get() || (given == nullptr && !experiment.reopen_env)) {
    throw InputError(
        "to evaluate under other options, a program passes a second factory as eval_env");
  }
  std::shared_ptr<EnvFactory> env = given != nullptr
                                        ? std::shared_ptr<EnvFactory>(given, [](EnvFactory*) {})
                                        : experiment.reopen_env();
  Settings settings;
  env->declare(settings);
  if (given == nullptr) {
    settings.apply(assignments_under("env.", experiment.settings));
  }
  const std::vector<Assignment> changes =
      eval_options_in(assignments_under(eval_env_prefix, experiment.settings));
  settings.apply(changes);
  settings.reset_idle(changes);
  settings.refuse_idle();
  const EnvSpec& training = experiment.env->spec();
  try {
    if (const MultiFactory* multi = as_multi(*experiment.env)) {
      prepare_players(*multi, *env);
    } else {
      require_fit(training, env->spec());
    }
  } catch (const InputError& error) {
    throw InputError(concat("in evaluation, ", error.what()));
  }
  return env;
}

std::vector<Assignment> eval_options_in(const std::vector<Assignment>& assignments) {
  std::vector<Assignment> options;
  for (const auto& [key, text, origin] : assignments) {
    if (key.starts_with(eval_env_prefix)) {
      options.push_back({"env." + key.substr(eval_env_prefix.size()), text, origin});
    }
  }
  return options;
}

}  // namespace hone
