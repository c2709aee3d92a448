#pragma once

#include "agents/export/program.hpp"
#include "agents/nn/policy_spec.hpp"

namespace hone {

// `weights` is the policy's file. Its actor has no custom network.
Program lower(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights);

}  // namespace hone
