#pragma once

#include <hone/core/step_info.hpp>

namespace hone {

// Says, once for each name, that an episode ended with `info`, which lacks it. Any thread may call
// it.
void warn_of_missing_info(std::string_view name, const StepInfo& info);

}  // namespace hone
