#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace hone {

// The earlier runs that play in an environment, each read only once. `Played` is what a run is
// read as: a policy, or a player of a board game.
template <typename Played>
class RunCache {
 public:
  struct Run {
    std::unique_ptr<Played> played;
    // Of its policy file.
    std::uint64_t hash = 0;
  };
  using Loader = std::function<Run(const std::string& folder)>;

  // Core cannot read a network, so whoever can says how.
  void set_loader(Loader loader) { load_ = std::move(loader); }
  const Loader& loader() const { return load_; }

  // Null if there is no such folder, or no loader. It lives as long as the cache.
  const Played* find(const std::string& folder) const {
    const std::scoped_lock lock(mutex_);
    if (!runs_.contains(folder)) {
      if (std::error_code ignored; !load_ || !std::filesystem::exists(folder, ignored)) {
        return nullptr;
      }
      runs_.emplace(folder, load_(folder));
    }
    return runs_.at(folder).played.get();
  }

  // Changes with the policy of any run that has been read so far.
  std::uint64_t hash() const {
    const std::scoped_lock lock(mutex_);
    std::uint64_t sum = 0;
    for (const auto& entry : runs_) {
      sum += entry.second.hash;
    }
    return sum;
  }

 private:
  Loader load_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Run> runs_;
};

}  // namespace hone
