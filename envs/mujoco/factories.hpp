#pragma once

// The factories that only a build with MuJoCo has.

#include "envs/common/factories.hpp"

namespace hone::mujoco {

EnvFactoryPtr inverted_pendulum();
EnvFactoryPtr inverted_double_pendulum();
EnvFactoryPtr reacher();
EnvFactoryPtr swimmer();
EnvFactoryPtr hopper();
EnvFactoryPtr half_cheetah();
EnvFactoryPtr walker_2d();
EnvFactoryPtr ant();
EnvFactoryPtr humanoid();

}  // namespace hone::mujoco
