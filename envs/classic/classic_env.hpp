#pragma once

#include <hone/core/env.hpp>
#include <span>

namespace hone {

// A task whose whole state is a few numbers, in the order of Gymnasium's `state`. The equations and
// constants of these tasks are Gymnasium's.
class ClassicEnv : public Env {
 public:
  // Lets a step start from a recorded state.
  virtual void set_state(std::span<const double> state) = 0;
};

}  // namespace hone
