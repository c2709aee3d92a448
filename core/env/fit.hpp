#pragma once

#include <hone/core/policy.hpp>

namespace hone {

// Throws InputError unless a policy that was made for the spaces of `made_for` can act in `spec`.
void require_fit(const EnvSpec& made_for, const EnvSpec& spec);
inline void require_fit(const Policy& policy, const EnvSpec& spec) {
  require_fit({policy.observation_space(), policy.action_space()}, spec);
}

}  // namespace hone
