#pragma once

// A run that was killed has policies from after its checkpoint, and a user may have edited one.
// Resuming replaces them, so they are first kept in the folder before-resume, which `eval` opens.

#include <hone/core/policy.hpp>

#include "core/run/run_folder.hpp"

namespace hone {

// `restored` is the checkpoint's policy. Throws InputError, with no file changed, if the run has
// finished with another one.
void keep_later_policies(const RunFolder& folder, const Policy& restored);
// For a run that has finished, and so has overtaken them. A policy that Hone did not write stays.
void drop_later_policies(const RunFolder& folder);

}  // namespace hone
