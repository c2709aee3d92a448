#include "core/players/roster.hpp"

#include <algorithm>
#include <locale>
#include <set>

#include "core/base/text.hpp"

namespace hone {
namespace {

constexpr int most_players = 65'536;

void append_blank(const Space& space, std::vector<float>& values) {
  for (int i = 0; i < space.size(); ++i) {
    values.push_back(std::clamp(0.0F, space.low()[i], space.high()[i]));
  }
}

void require_sound_role(const RoleSpec& role) {
  const auto refuse = [&](const auto&... cause) {
    throw InputError(concat("the role ", quote(role.name), " ", cause...));
  };
  if (!is_role_name(role.name)) {
    refuse("needs a name of 1 to 80 letters, digits, - and _");
  }
  if (role.players < 1 || role.players > most_players) {
    refuse("needs from 1 to ", with_commas(most_players), " players, not ", role.players);
  }
  if (role.observation.size() == 0 || role.action.size() == 0) {
    refuse("lacks an ", role.action.size() == 0 ? "action" : "observation", " space");
  }
  if (role.masked && role.action.counts().empty()) {
    refuse("is masked, and only discrete actions can be, not ", role.action.describe());
  }
  if (!role.player_names.empty() && std::ssize(role.player_names) != role.players) {
    refuse("has ", role.players, " players but ", role.player_names.size(), " player_names");
  }
}

template <class Items>
void require_unique_names(const Items& items, const char* what) {
  std::set<std::string_view> names;
  for (const auto& item : items) {
    if (!names.insert(item.name).second) {
      throw InputError(concat("the environment has two ", what, " named ", quote(item.name)));
    }
  }
}

template <class Items>
int index_of_name(const Items& items, std::string_view name, std::string_view what) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) {
    names.push_back(item.name);
  }
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(unknown_name(what, name, names));
  }
  return static_cast<int>(found - names.begin());
}

EnvSpec spec_of_whole(const MultiAgentEnvSpec& spec) {
  return {.max_episode_steps = spec.max_episode_steps,
          .reward_threshold = spec.reward_threshold,
          .thread_safe = spec.thread_safe,
          .deterministic = spec.deterministic,
          .single_instance = spec.single_instance,
          .frames_per_second = spec.frames_per_second,
          .truncates_itself = true,
          .notes = spec.notes};
}

}  // namespace

bool is_role_name(std::string_view name) {
  return !name.empty() && name.size() <= 80 && std::ranges::all_of(name, [](char letter) {
    return letter == '_' || letter == '-' || std::isalnum(letter, std::locale::classic());
  });
}

std::string role_return_name(std::string_view role) {
  return concat(role, "_return");
}

Roster::Roster(MultiAgentEnvSpec given) : spec(std::move(given)) {
  if (spec.roles.empty() || spec.roles.size() > most_roles) {
    throw InputError(concat("the environment's spec needs from 1 to ", most_roles, " roles"));
  }
  int options = 0;
  for (int number = 0; const RoleSpec& role : spec.roles) {
    require_sound_role(role);
    for (int index = 0; index < role.players; ++index) {
      places.push_back(
          {role.player_names.empty() ? concat(role.name, "_", index) : role.player_names[index],
           number, index, static_cast<int>(blank_obs.size()),
           static_cast<int>(blank_actions.size()), options});
      append_blank(role.observation, blank_obs);
      append_blank(role.action, blank_actions);
      options += role.action.options();
    }
    ++number;
  }
  mask_size = std::ranges::any_of(spec.roles, &RoleSpec::masked) ? options : 0;
  require_unique_names(spec.roles, "roles");
  require_unique_names(places, "players");
  if (spec.symmetric && (spec.roles.size() != 1 || size() % 2 != 0)) {
    throw InputError("a symmetric game needs one role, with an even number of players");
  }
}

int Roster::first_of(int role) const {
  return static_cast<int>(std::ranges::find(places, role, &Place::role) - places.begin());
}

int Roster::find_role(std::string_view name) const {
  return index_of_name(spec.roles, name, "role");
}

int Roster::find_player(std::string_view name) const {
  return index_of_name(places, name, "player");
}

std::string Roster::describe() const {
  std::string text;
  for (const RoleSpec& role : spec.roles) {
    text += concat("  ", role.name, ": ", role.players,
                   role.players == 1 ? " player, " : " players, ", role.observation.describe(),
                   " to ", role.action.describe(), role.has_script ? ", with a script\n" : "\n");
  }
  return text;
}

EnvSpec Roster::role_spec(int role) const {
  const RoleSpec& own = spec.roles[role];
  EnvSpec seen = spec_of_whole(spec);
  seen.observation = own.observation;
  seen.action = own.action;
  seen.masked = own.masked;
  seen.action_names = own.action_names;
  seen.controls = own.controls;
  seen.idle_action = own.idle_action;
  seen.pointer_control = own.pointer_control;
  return seen;
}

EnvSpec Roster::joint_spec(bool with_state) const {
  std::vector<Space::Part> observations;
  std::vector<Space::Part> actions;
  for (const Place& place : places) {
    observations.push_back({place.name, spec.roles[place.role].observation});
    actions.push_back({place.name, spec.roles[place.role].action});
  }
  observations.push_back({"the players' presence", Space::uniform_box(0, 1, {size()})});
  if (with_state && spec.state.size() > 0) {
    observations.push_back({"the state", spec.state});
  }
  EnvSpec joint = spec_of_whole(spec);
  joint.observation = Space::dict(std::move(observations));
  joint.action = Space::dict(std::move(actions));
  joint.masked = mask_size > 0;
  return joint;
}

}  // namespace hone
