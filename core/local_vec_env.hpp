#pragma once

#include <hone/core/env_factory.hpp>
#include <memory>

namespace hone {

// An environment whose episode depends on more than its seed and its actions. A checkpoint keeps
// its notes too.
class NotedEnv : public Env {
 public:
  // On the running episode.
  virtual std::vector<float> notes() const = 0;
  // The next episode replays the one that these notes are on.
  virtual void expect(std::span<const float> notes) = 0;
};

// A batch of `Env` instances in this process.
std::unique_ptr<VecEnv> make_local_vec_env(const EnvFactory& factory, const VecEnvOptions& options);

}  // namespace hone
