#pragma once

#include <hone/core/env.hpp>
#include <span>

namespace hone {

// A task with Gymnasium's equations and constants, whose whole state is a list of numbers. In
// classic control that is Gymnasium's `state`. In MuJoCo it is qpos, qvel and qacc_warmstart.
class SettableEnv : public Env {
 public:
  // Lets a step start from a recorded state.
  virtual void set_state(std::span<const double> state) = 0;
};

}  // namespace hone
