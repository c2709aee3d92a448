#pragma once

#include <hone/core/env_factory.hpp>
#include <memory>

namespace hone {

// A batch of `Env` instances in this process.
std::unique_ptr<VecEnv> make_local_vec_env(const EnvFactory& factory, const VecEnvOptions& options);

}  // namespace hone
