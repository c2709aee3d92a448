#pragma once

#include <hone/core/multi_agent_env.hpp>

namespace hone {

inline constexpr int most_roles = 256;

// A role's name goes into the names of settings, metrics and files.
bool is_role_name(std::string_view name);
// The metric that holds the return of a role's players.
std::string role_return_name(std::string_view role);

// The players of a `MultiAgentEnvSpec`, and where each lies in the joint observation, action and
// mask. Those hold one player's after another. The joint observation ends with a 1 for each player
// that is present or has just been truncated, and a 0 for the others, and then any state.
struct Roster {
  struct Place {
    std::string name;
    int role = 0;
    int index = 0;  // within its role
    int obs = 0;
    int action = 0;
    int mask = 0;
  };

  // Throws InputError if the spec breaks a rule.
  explicit Roster(MultiAgentEnvSpec given);

  int size() const { return static_cast<int>(places.size()); }
  const RoleSpec& role_of(int player) const { return spec.roles[places[player].role]; }
  int first_of(int role) const;
  // In a symmetric game 0 or 1, and otherwise 0.
  int side_of(int player) const { return spec.symmetric && 2 * player >= size() ? 1 : 0; }
  // These throw InputError where there is none of that name.
  int find_role(std::string_view name) const;
  int find_player(std::string_view name) const;

  template <class T>
  std::span<T> obs_of(int player, std::span<T> joint) const {
    return joint.subspan(places[player].obs, role_of(player).observation.size());
  }
  template <class T>
  std::span<T> action_of(int player, std::span<T> joint) const {
    return joint.subspan(places[player].action, role_of(player).action.size());
  }
  // Empty unless its role is masked.
  template <class T>
  std::span<T> mask_of(int player, std::span<T> joint) const {
    const RoleSpec& role = role_of(player);
    return role.masked ? joint.subspan(places[player].mask, role.action.options()) : std::span<T>();
  }

  // A line for each role.
  std::string describe() const;
  // As one of its players sees the task.
  EnvSpec role_spec(int role) const;
  EnvSpec joint_spec(bool with_state) const;

  MultiAgentEnvSpec spec;
  std::vector<Place> places;
  // What stands for an absent player: the values of each space that are nearest to zero.
  std::vector<float> blank_obs;
  std::vector<float> blank_actions;
  // Of the joint mask. It is 0 unless some role is masked.
  int mask_size = 0;
};

}  // namespace hone
