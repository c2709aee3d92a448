#include "core/env/fit.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {

void require_fit(const EnvSpec& made_for, const EnvSpec& spec) {
  const Space& seen = made_for.observation;
  // The bounds of observations may move with an environment's options, and a policy never reads
  // them.
  const bool same_observations = seen.kind() == spec.observation.kind() &&
                                 seen.shape() == spec.observation.shape() &&
                                 seen.counts() == spec.observation.counts();
  if (!same_observations || made_for.action != spec.action) {
    const bool only_bounds =
        same_observations && made_for.action.describe() == spec.action.describe();
    throw InputError(concat("the policy maps ", seen.describe(), " to ", made_for.action.describe(),
                            ", but the environment has ", spec.observation.describe(), " and ",
                            spec.action.describe(), only_bounds ? " with other bounds" : ""));
  }
}

}  // namespace hone
