#include "core/env/missing_info.hpp"

#include <mutex>
#include <set>

#include "core/base/text.hpp"

namespace hone {

void warn_of_missing_info(std::string_view name, const StepInfo& info) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> warned;
  const std::scoped_lock lock(mutex);
  if (warned.contains(name)) {
    return;
  }
  warned.emplace(name);
  std::vector<std::string> known;
  for (const StepInfo::Entry& entry : info.entries()) {
    known.push_back(quote(entry.name));
  }
  warn(concat("an episode's last step has no finite number for ", quote(name),
              ", so that metric leaves such episodes out; the step has ",
              known.empty() ? "no metrics" : join(known, ", ")));
}

}  // namespace hone
