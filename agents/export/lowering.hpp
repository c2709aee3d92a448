#pragma once

#include "agents/export/program.hpp"
#include "agents/policy/policy_spec.hpp"

namespace hone {

// `weights` is the policy's file. Throws InputError if a layer cannot be exported.
Program lower(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights);

}  // namespace hone
