#include <hone/viz/viz.hpp>

#include "viz/record/recorder.hpp"
#include "viz/window/viewer.hpp"

namespace hone {

void watch(const Policy& policy, const EnvFactory& env, const ShowOptions& options) {
  Stage stage(env, policy.clone(), {options.title, ""}, options.seed);
  Viewer(*open_window(), stage, {}).run();
}

void record(const Policy& policy, const EnvFactory& env, const std::filesystem::path& path,
            const ShowOptions& options) {
  Stage stage(env, policy.clone(), {options.title, ""}, options.seed);
  record(stage, path, {});
}

}  // namespace hone
