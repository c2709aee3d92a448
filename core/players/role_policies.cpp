#include <algorithm>
#include <hone/core/error.hpp>
#include <hone/core/role_policies.hpp>
#include <hone/core/tensor_file.hpp>
#include <set>

#include "core/base/text.hpp"
#include "core/players/roster.hpp"

namespace hone {
namespace {

constexpr const char* roles_key = "roles";

std::string prefix_of_role(std::string_view role) {
  return concat("role.", role, ".");
}

}  // namespace

RolePolicies::RolePolicies(std::vector<Entry> entries) : entries_(std::move(entries)) {
  const auto is_whole = [](const Entry& entry) { return entry.policy && is_role_name(entry.role); };
  if (entries_.empty() || !std::ranges::all_of(entries_, is_whole)) {
    throw InputError("RolePolicies needs at least one role, each with a name and a policy");
  }
}

std::vector<std::string> RolePolicies::roles() const {
  std::vector<std::string> names(entries_.size());
  std::ranges::transform(entries_, names.begin(), &Entry::role);
  return names;
}

const Policy* RolePolicies::find(std::string_view role) const {
  const auto found = std::ranges::find(entries_, role, &Entry::role);
  return found == entries_.end() ? nullptr : found->policy.get();
}

const Policy& RolePolicies::of(std::string_view role) const {
  if (const Policy* policy = find(role)) {
    return *policy;
  }
  throw InputError(
      concat("there is no policy for the role ", quote(role), ", only for ", join(roles(), ", ")));
}

Policy& RolePolicies::only() {
  if (entries_.size() > 1) {
    throw InputError(concat("there is a policy for each of the roles ", join(roles(), ", "),
                            "; take one with policy_of_role"));
  }
  return *entries_[0].policy;
}

std::unique_ptr<Policy> RolePolicies::clone() const {
  std::vector<Entry> copies;
  copies.reserve(entries_.size());
  for (const auto& [role, policy] : entries_) {
    copies.push_back({role, policy->clone()});
  }
  return std::make_unique<RolePolicies>(std::move(copies));
}

void RolePolicies::save(TensorFile& file) const {
  file.put_text(roles_key, join(roles(), ","));
  for (const auto& [role, policy] : entries_) {
    TensorFile own;
    policy->save(own);
    file.nest(prefix_of_role(role), own);
  }
}

std::vector<std::pair<std::string, TensorFile>> RolePolicies::split(const TensorFile& file) {
  std::vector<std::pair<std::string, TensorFile>> parts;
  if (!file.has_text(roles_key)) {
    return parts;
  }
  std::set<std::string_view> seen;
  for (const std::string_view role : hone::split(file.text(roles_key), ',')) {
    if (!is_role_name(role) || !seen.insert(role).second || seen.size() > most_roles) {
      file.refuse("its list of roles is damaged");
    }
    parts.emplace_back(role, file.nested(prefix_of_role(role)));
  }
  return parts;
}

std::optional<TensorFile> RolePolicies::part_of(const TensorFile& file, std::string_view role) {
  for (auto& [name, part] : split(file)) {
    if (name == role) {
      return std::move(part);
    }
  }
  return file.has_text(roles_key) ? std::nullopt : std::optional(file);
}

const Policy& policy_of_role(const Policy& policy, std::string_view role) {
  const auto* several = dynamic_cast<const RolePolicies*>(&policy);
  return several != nullptr ? several->of(role) : policy;
}

}  // namespace hone
