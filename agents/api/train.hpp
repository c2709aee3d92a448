#pragma once

#include <hone/agents/session.hpp>

namespace hone {

// Those of the session under `train` and `HostedTraining`, which always has a run folder.
SessionOptions session_options(const TrainOptions& options);

}  // namespace hone
