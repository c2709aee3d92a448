#pragma once

// A network's description as a policy file holds it. Only the parts that it has are written.

#include <hone/core/error.hpp>

#include "agents/nn/network_spec.hpp"
#include "core/base/text.hpp"
#include "core/io/json.hpp"

namespace hone {

SortedJson save_network(const NetworkSpec& spec);
// Throws InputError unless it is a valid one.
NetworkSpec load_network(const SortedJson& entry);

template <class Enum>
Enum enum_named(const std::vector<std::string>& names, const SortedJson& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) {
    throw InputError(quote(name.get<std::string>()) + " is not known to this Hone");
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace hone
