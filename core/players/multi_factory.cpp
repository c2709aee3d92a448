#include "core/players/multi_factory.hpp"

#include <hone/core/role_policies.hpp>
#include <numeric>

#include "core/base/text.hpp"
#include "core/env/fit.hpp"
#include "core/players/player_env.hpp"
#include "core/players/role_rows.hpp"

namespace hone {
namespace {

void require_fitting_options(const PlayerOptions& options, const Roster& roster) {
  for (const auto& entry : options.roles) {
    try {
      roster.find_role(entry.first);
    } catch (const InputError& error) {
      throw InputError(concat(PlayerOptions::role_prefix, entry.first, ": ", error.what()));
    }
  }
  const PlayerOptions usual;
  if (!roster.spec.symmetric &&
      (options.self_play != usual.self_play || options.eval_opponents != usual.eval_opponents)) {
    throw InputError(
        "env.opponent, env.eval_opponents and the self-play pool need a symmetric game; here, "
        "env.role.NAME says who plays a role");
  }
}

}  // namespace

void PlayerOptions::declare(Settings& settings) {
  settings.add("max_episode_steps", max_episode_steps, "Time limit; 0 keeps the task's own")
      .at_least(0);
  self_play.declare(settings);
  settings.add("eval_opponents", eval_opponents,
               "Opponents in a symmetric game's evaluation, with commas between; the first gives "
               "the score, and auto is scripted, if there is a script, and random");
  settings.set_prefix(std::string(role_prefix));
  settings.accept_others(roles);
  settings.set_prefix("env.");
}

bool PlayerOptions::needs_sides(std::string_view name) {
  return SelfPlayOptions::has_setting(name) || name == "env.eval_opponents";
}

void MultiFactory::declare_options(Settings& settings) {
  roster_.reset();
  options_.declare(settings);
  maker_->declare_options(settings);
}

const Roster& MultiFactory::roster() const {
  if (!roster_) {
    Roster found(maker_->make()->spec());
    if (options_.max_episode_steps > 0) {
      found.spec.max_episode_steps = options_.max_episode_steps;
    }
    require_fitting_options(options_, found);
    roster_ = std::move(found);
  }
  return *roster_;
}

EnvSpec MultiFactory::spec_as_made() const {
  return roster().role_spec(roster().places[shown_player()].role);
}

const std::string& MultiFactory::setting_of(int role) const {
  static const std::string usual = "learn";
  const auto found = options_.roles.find(roster().spec.roles[role].name);
  return found == options_.roles.end() ? usual : found->second;
}

MultiFactory::Duty MultiFactory::duty_of(int role) const {
  const std::string word = lower_case(setting_of(role));
  if (word == "learn") {
    return Duty::learns;
  }
  return word == "frozen" ? Duty::frozen : Duty::filled;
}

std::vector<int> MultiFactory::roles_that(Duty duty) const {
  std::vector<int> roles(roster().spec.roles.size());
  std::iota(roles.begin(), roles.end(), 0);
  std::erase_if(roles, [&](int role) { return duty_of(role) != duty; });
  return roles;
}

std::optional<int> MultiFactory::sole_learner() const {
  const std::vector<int> learning = roles_that(Duty::learns);
  if (learning.size() != 1 || !roles_that(Duty::frozen).empty()) {
    return std::nullopt;
  }
  return learning[0];
}

std::vector<int> MultiFactory::scored_roles() const {
  for (const Duty duty : {Duty::learns, Duty::frozen}) {
    if (std::vector<int> roles = roles_that(duty); !roles.empty()) {
      return roles;
    }
  }
  return roles_that(Duty::filled);
}

std::vector<std::string> MultiFactory::role_returns() const {
  std::vector<std::string> names;
  for (const RoleSpec& role : roster().spec.roles) {
    names.push_back(role_return_name(role.name));
  }
  return names.size() > 1 ? names : std::vector<std::string>();
}

std::vector<std::string> MultiFactory::eval_opponents() const {
  if (!is_symmetric()) {
    return {};
  }
  const char* usual = roster().spec.roles[0].has_script ? "scripted,random" : "random";
  return opponents_in(options_.eval_opponents == "auto" ? usual : options_.eval_opponents);
}

int MultiFactory::shown_player() const {
  return seating_.player.empty() ? roster().first_of(scored_roles()[0])
                                 : roster().find_player(seating_.player);
}

bool MultiFactory::is_built_in(std::string_view who) {
  return lower_case(who) == "random" || lower_case(who) == "scripted";
}

Controller MultiFactory::controller(const std::string& who, int role) const {
  const RoleSpec& spec = roster().spec.roles[role];
  if (!is_built_in(who)) {
    const Policy& policy = run_policy(who);
    try {
      return controller(policy, role, false);
    } catch (const InputError& error) {
      throw InputError(concat(quote(who), " cannot play: ", error.what()));
    }
  }
  if (lower_case(who) == "random") {
    return {Controller::Kind::random};
  }
  if (!spec.has_script) {
    throw InputError(concat("the role ", spec.name, " has no script, so nothing gives its ",
                            "players an action; random or a run folder can play it"));
  }
  return {Controller::Kind::scripted};
}

Controller MultiFactory::controller(const Policy& policy, int role, bool samples) const {
  const std::string& name = roster().spec.roles[role].name;
  const Policy& own = policy_of_role(policy, name);
  try {
    require_fit(own, roster().role_spec(role));
  } catch (const InputError& error) {
    throw InputError(concat("for the role ", name, ", ", error.what()));
  }
  return {Controller::Kind::policy, own.clone(), samples};
}

const Policy& MultiFactory::run_policy(const std::string& folder) const {
  if (const Policy* policy = runs_.find(folder)) {
    return *policy;
  }
  const auto role =
      std::ranges::find(options_.roles, folder, [](const auto& entry) { return entry.second; });
  throw InputError(
      concat(role == options_.roles.end()
                 ? "a player is "
                 : concat(PlayerOptions::role_prefix, role->first, " takes learn, frozen, "),
             "scripted, random or a run folder, but not ", quote(folder)));
}

void MultiFactory::load_players() const {
  training_lineup();
  for (const std::string& who : eval_opponents()) {
    controller(who, 0);
  }
}

std::string MultiFactory::lacks_frozen_policy(int role) const {
  return concat("the role ", roster().spec.roles[role].name,
                " is frozen, so the run needs --init-from with a policy for it");
}

Lineup MultiFactory::training_lineup() const {
  Lineup lineup{std::vector<Controller>(roster().spec.roles.size()), {}};
  for (const int role : roles_that(Duty::filled)) {
    lineup.roles[role] = controller(setting_of(role), role);
  }
  if (is_symmetric()) {
    const SelfPlayOptions& self_play = options_.self_play;
    lineup.opponents = {controller(self_play.plays_itself() ? "random" : self_play.opponent, 0)};
  }
  return lineup;
}

// A script takes over a role that the stand-in has no policy for.
Controller MultiFactory::stand_in_for(int role) const {
  const RoleSpec& spec = roster().spec.roles[role];
  if (seating_.stand_in.empty()) {
    return {spec.has_script ? Controller::Kind::scripted : Controller::Kind::random};
  }
  if (!is_built_in(seating_.stand_in)) {
    const auto* several = dynamic_cast<const RolePolicies*>(&run_policy(seating_.stand_in));
    if (several != nullptr && several->find(spec.name) == nullptr && spec.has_script) {
      return {Controller::Kind::scripted};
    }
  }
  return controller(seating_.stand_in, role);
}

Lineup MultiFactory::playing_lineup(const Policy* policy, bool samples) const {
  Lineup lineup;
  for (int role = 0; role < std::ssize(roster().spec.roles); ++role) {
    if (duty_of(role) == Duty::filled) {
      lineup.roles.push_back(controller(setting_of(role), role));
    } else if (policy != nullptr) {
      lineup.roles.push_back(controller(*policy, role, samples));
    } else if (seating_.is_person && roster().spec.roles[role].players == 1 &&
               roster().first_of(role) == shown_player()) {
      lineup.roles.push_back({Controller::Kind::random});
    } else {
      lineup.roles.push_back(stand_in_for(role));
    }
  }
  if (is_symmetric()) {
    lineup.opponents = {
        controller(seating_.opponent.empty() ? eval_opponents()[0] : seating_.opponent, 0)};
  }
  return lineup;
}

std::unique_ptr<Env> MultiFactory::make() const {
  return std::make_unique<PlayerEnv>(*this, maker_->make());
}

std::unique_ptr<Env> MultiFactory::make_for_drawing() const {
  return std::make_unique<PlayerEnv>(*this, maker_->make_for_drawing());
}

std::unique_ptr<VecEnv> MultiFactory::make_batch(const VecEnvOptions& options) const {
  const std::optional<int> learner = sole_learner();
  if (!learner) {
    throw InputError(
        "a plain batch has the rows of one role; set env.role.NAME of each other role to scripted, "
        "random or a run folder");
  }
  if (is_symmetric() && options_.self_play.plays_itself()) {
    throw InputError("a plain batch cannot play against itself: set env.opponent");
  }
  const auto setup = std::make_shared<TrainingSetup>(*this);
  return RoleFactory(setup, *learner).make_batch(options);
}

std::unique_ptr<EnvFactory> make_multi_agent_env_factory(
    std::unique_ptr<MultiAgentEnvMaker> maker) {
  return std::make_unique<MultiFactory>(std::move(maker));
}

}  // namespace hone
