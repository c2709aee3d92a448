#pragma once

#include <array>

#include "envs/mujoco/task.hpp"

namespace hone::mujoco {

// For a robot that can fall.
struct HealthOptions {
  double healthy_reward = 1;
  std::string healthy_z_range;
  bool terminate_when_unhealthy = true;
};

struct LocomotionOptions {
  SimulationOptions simulation;
  double forward_reward_weight = 1;
  double ctrl_cost_weight = 0;
  double reset_noise_scale = 0;
  bool exclude_current_positions_from_observation = true;
  std::optional<HealthOptions> health;

  void declare(Settings& settings);
};

// For a robot whose contact forces are seen and paid for.
struct ContactOptions {
  double contact_cost_weight = 0;
  bool include_cfrc_ext_in_observation = true;

  void declare(Settings& settings);
};

// A robot that is paid for its speed along x:
//   reward = forward_reward_weight · Δx / dt + healthy_reward - ctrl_cost_weight · |action|² -
//   contact cost
// It observes qpos and qvel.
class Locomotion : public Task {
 public:
  struct Robot {
    // How many elements at the start of qpos say where it is on the ground.
    int ground_coordinates = 1;
    Noise velocity_noise = Noise::uniform;
    Range seen_velocities;
  };

 protected:
  Locomotion(const LocomotionOptions& options, Robot robot, Facts facts);

  void observe(Observation& obs) const override;
  void write_step_info(StepInfo& info) const override;

  // The next element of qpos after the ground coordinates.
  double height() const { return simulation().qpos()[robot_.ground_coordinates]; }
  const Range& healthy_heights() const { return healthy_heights_; }

 private:
  // Along x or y.
  virtual double position(int axis) const { return simulation().qpos()[axis]; }
  // Asked only of a robot with `HealthOptions`.
  virtual bool is_healthy() const { return healthy_heights_.strictly_contains(height()); }
  // Called once after each step, before it is observed. Unset for a robot that has no such cost.
  virtual std::optional<double> find_contact_cost() { return std::nullopt; }

  void randomize(Rng& rng) final;
  StepResult advance(Action action) final;

  LocomotionOptions options_;
  Robot robot_;
  Range healthy_heights_;
  // Of the latest step.
  std::array<double, 2> velocity_{};
  double ctrl_cost_ = 0;
  std::optional<double> contact_cost_;
  double survival_reward_ = 0;
};

}  // namespace hone::mujoco
