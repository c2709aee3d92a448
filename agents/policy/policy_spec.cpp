#include "agents/policy/policy_spec.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/parameters.hpp"
#include "agents/policy/prior_network.hpp"
#include "core/base/text.hpp"

namespace hone {

int table_rows(const ObservationEncoder& encoder) {
  const double rows = std::pow(encoder.frame_width() + 1.0, encoder.settings().frame_stack);
  if (encoder.space().kind() != Space::Kind::discrete || rows > (1 << 24)) {
    throw InputError(concat("a table cannot hold frame_stack=", encoder.settings().frame_stack,
                            " of ", encoder.space().describe()));
  }
  return static_cast<int>(rows);
}

std::optional<NetworkSpec> PolicySpec::prior() const {
  return prior_scale == 0 ? std::nullopt : std::optional(PriorNetwork::spec_for(actor));
}

ParameterLayout PolicySpec::layout() const {
  ParameterLayout layout;
  layout.add(actor);
  for (const NetworkSpec& critic : critics) {
    layout.add(critic.own_part());
  }
  if (prior()) {
    layout.add(*prior());
  }
  if (has_free_log_std()) {
    layout.add("log_std", {action.size()});
  }
  return layout;
}

}  // namespace hone
