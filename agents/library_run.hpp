#pragma once

#include <hone/agents/train.hpp>

namespace hone {

// `train`, which ends unscored after the round in which `interrupted` first gives true.
TrainResult train_until(const std::function<bool()>& interrupted, std::string_view agent,
                        EnvFactory& env, const TrainOptions& options);

}  // namespace hone
