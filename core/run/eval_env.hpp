#pragma once

#include "core/run/experiment.hpp"

namespace hone {

// The environment in which the experiment's policies are evaluated, or null if that is the one of
// training. Throws InputError if an option is wrong, or one policy cannot act in both.
std::shared_ptr<EnvFactory> make_eval_env(const Experiment& experiment);

// The assignments under `eval_env_prefix`, as assignments to the environment's own settings.
std::vector<Assignment> eval_options_in(const std::vector<Assignment>& assignments);

}  // namespace hone
