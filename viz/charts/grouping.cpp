#include "viz/charts/grouping.hpp"

#include <algorithm>
#include <array>
#include <hone/core/error.hpp>
#include <set>

#include "core/base/text.hpp"

namespace hone {
namespace {

using Traits = std::map<std::string, std::string>;

constexpr std::array bookkeeping{"seed",
                                 "log_every",
                                 "eval_every",
                                 "eval_episodes",
                                 "final_eval_episodes",
                                 "snapshot_every",
                                 "checkpoint_seconds",
                                 "torch_threads",
                                 "run.cuda_graphs",
                                 "run.stats_window_size",
                                 "run.info_keywords",
                                 "run.score_metric",
                                 "run.score_direction",
                                 "path"};

Traits traits_of(const History& run, const std::vector<std::string>& by,
                 const std::string& across) {
  Traits traits = run.settings;
  std::erase_if(traits, [&](const auto& trait) {
    return by.empty() ? trait.first == across || std::ranges::count(bookkeeping, trait.first) > 0
                      : std::ranges::count(by, trait.first) == 0;
  });
  return traits;
}

std::string trait_or_blank(const Traits& traits, const std::string& name) {
  const auto found = traits.find(name);
  return found == traits.end() ? "" : found->second;
}

// Agent and environment come first, and stand for the settings that come with them: a setting is
// named only where it tells apart two groups that share both.
std::string label_of(const Traits& own, const std::vector<Traits>& all, bool only_asked_traits) {
  const auto differs = [&](const Traits& other, const std::string& name) {
    return trait_or_blank(own, name) != trait_or_blank(other, name);
  };
  std::vector<std::string> subjects;
  std::vector<std::string> parts;
  for (const auto& trait : own) {
    const std::string& name = trait.first;
    const bool is_subject = name == "agent" || name == "env";
    const bool telling = std::ranges::any_of(all, [&](const Traits& other) {
      const bool sibling = !differs(other, "agent") && !differs(other, "env");
      return differs(other, name) && (is_subject ? other.contains(name) : sibling);
    });
    if (telling || only_asked_traits) {
      (is_subject ? subjects : parts)
          .push_back((is_subject || name == "log" || name == "path" ? "" : name + "=") +
                     (trait.second.empty() ? "none" : trait.second));
    }
  }
  parts.insert(parts.begin(), subjects.begin(), subjects.end());
  return join(parts, ", ");
}

}  // namespace

void require_setting(const std::vector<History>& runs, const std::string& name) {
  std::set<std::string> known;
  for (const History& run : runs) {
    for (const auto& setting : run.settings) {
      known.insert(setting.first);
    }
  }
  if (!known.contains(name)) {
    throw InputError(unknown_name("setting", name, {known.begin(), known.end()},
                                  "a run's config.json lists them"));
  }
}

std::vector<RunGroup> group_runs(const std::vector<History>& runs,
                                 const std::vector<std::string>& by, const std::string& across) {
  for (const std::string& name : by) {
    require_setting(runs, name);
  }
  std::vector<Traits> traits;
  std::vector<RunGroup> groups;
  for (const History& run : runs) {
    const Traits own = traits_of(run, by, across);
    const std::size_t index = std::ranges::find(traits, own) - traits.begin();
    if (index == groups.size()) {
      traits.push_back(own);
      groups.emplace_back();
    }
    groups[index].runs.push_back(&run);
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].runs.size() == 1 && traits[i].contains("log")) {
      traits[i]["log"] = groups[i].runs[0]->settings.at("path");
    }
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::string label = label_of(traits[i], traits, !by.empty());
    groups[i].label = label.empty() ? groups[i].runs[0]->settings.at("agent") : label;
  }
  return groups;
}

}  // namespace hone
