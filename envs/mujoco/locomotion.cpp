#include "envs/mujoco/locomotion.hpp"

namespace hone::mujoco {

void LocomotionOptions::declare(Settings& settings) {
  simulation.declare(settings);
  settings.add("forward_reward_weight", forward_reward_weight, "Reward for each m/s along x");
  settings.add("ctrl_cost_weight", ctrl_cost_weight, "Weight of the squared action in the cost");
  declare_reset_noise(settings, reset_noise_scale);
  settings.add("exclude_current_positions_from_observation",
               exclude_current_positions_from_observation, "Hide where on the ground the robot is");
  if (health) {
    declare_healthy_reward(settings, health->healthy_reward);
    settings.add("terminate_when_unhealthy", health->terminate_when_unhealthy,
                 "End the episode when the robot is not healthy");
    settings.add("healthy_z_range", health->healthy_z_range, "Healthy heights of the torso, in m");
  }
}

void ContactOptions::declare(Settings& settings) {
  settings.add("contact_cost_weight", contact_cost_weight,
               "Weight of the squared contact forces in the cost");
  settings.add("include_cfrc_ext_in_observation", include_cfrc_ext_in_observation,
               "Observe the contact forces on each body");
}

Locomotion::Locomotion(const LocomotionOptions& options, Robot robot, Facts facts)
    : Task(options.simulation, std::move(facts)), options_(options), robot_(robot) {
  simulation().require(simulation().model().nv >= 3, "three degrees of freedom");
  if (options.health) {
    healthy_heights_ = Range::parse("healthy_z_range", options.health->healthy_z_range);
  }
}

void Locomotion::randomize(Rng& rng) {
  add_noise(simulation().qpos(), Noise::uniform, options_.reset_noise_scale, rng);
  add_noise(simulation().qvel(), robot_.velocity_noise, options_.reset_noise_scale, rng);
}

StepResult Locomotion::advance(Action action) {
  const std::array start{position(0), position(1)};
  simulation().step(action);
  for (const int axis : {0, 1}) {
    velocity_.at(axis) = (position(axis) - start.at(axis)) / simulation().dt();
  }
  ctrl_cost_ = options_.ctrl_cost_weight * sum_of_squares(action.values());
  contact_cost_ = find_contact_cost();
  const double reward =
      options_.forward_reward_weight * velocity_[0] - ctrl_cost_ - contact_cost_.value_or(0);
  if (!options_.health) {
    return {reward};
  }
  const bool healthy = is_healthy();
  survival_reward_ = healthy ? options_.health->healthy_reward : 0;
  return {reward + survival_reward_, !healthy && options_.health->terminate_when_unhealthy};
}

void Locomotion::write_step_info(StepInfo& info) const {
  const std::span<const double> qpos = simulation().qpos();
  info.set("x_position", qpos[0]);
  info.set("x_velocity", velocity_[0]);
  if (robot_.ground_coordinates == 2) {
    info.set("y_position", qpos[1]);
    info.set("y_velocity", velocity_[1]);
    info.set("distance_from_origin", std::hypot(qpos[0], qpos[1]));
  }
  info.set("reward_forward", options_.forward_reward_weight * velocity_[0]);
  info.set("reward_ctrl", -ctrl_cost_);
  if (contact_cost_) {
    info.set("reward_contact", -*contact_cost_);
  }
  if (options_.health) {
    info.set("reward_survive", survival_reward_);
  }
}

void Locomotion::observe(Observation& obs) const {
  const bool hides_place = options_.exclude_current_positions_from_observation;
  obs.add(simulation().qpos().subspan(hides_place ? robot_.ground_coordinates : 0));
  obs.add(simulation().qvel(), robot_.seen_velocities);
}

}  // namespace hone::mujoco
