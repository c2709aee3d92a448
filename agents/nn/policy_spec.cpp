#include "agents/nn/policy_spec.hpp"

#include <hone/core/error.hpp>

#include "agents/nn/parameters.hpp"
#include "core/games/player.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

using nlohmann::json;

const std::vector<std::string> rule_names{"softmax",  "gaussian",          "greedy",
                                          "squashed", "squashed_gaussian", "search"};
const std::vector<std::string> space_names{"box", "bytes", "discrete", "multi_discrete"};

template <class Enum>
Enum enum_named(const std::vector<std::string>& names, const json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) {
    throw InputError(quote(name.get<std::string>()) + " is not known to this Hone");
  }
  return static_cast<Enum>(found - names.begin());
}

// A box's bounds go into arrays, since JSON has no infinity.
json save_space(const Space& space, const std::string& name, TensorFile& file) {
  if (space.kind() == Space::Kind::box) {
    file.put<float>(name + ".low", space.low());
    file.put<float>(name + ".high", space.high());
  }
  return {
      {"kind", space_names[static_cast<int>(space.kind())]},
      {space.is_choice() ? "counts" : "shape", space.is_choice() ? space.counts() : space.shape()}};
}

Space load_space(const json& description, const std::string& name, const TensorFile& file) {
  const json& entry = description.at(name);
  const auto bounds = [&](const char* side) {
    const std::span<const float> values = file.get<float>(name + side);
    return std::vector(values.begin(), values.end());
  };
  switch (enum_named<Space::Kind>(space_names, entry.at("kind"))) {
    case Space::Kind::box:
      return Space::box(bounds(".low"), bounds(".high"), entry.at("shape"));
    case Space::Kind::bytes:
      return Space::bytes(entry.at("shape"));
    case Space::Kind::discrete:
      return Space::discrete(entry.at("counts").at(0));
    case Space::Kind::multi_discrete:
      break;
  }
  return Space::multi_discrete(entry.at("counts"));
}

json save_network(const NetworkSpec& spec) {
  return {{"name", spec.name},
          {"observations", spec.observations},
          {"actions", spec.actions},
          {"hidden", spec.hidden},
          {"activation", activation_names[static_cast<int>(spec.activation)]},
          {"heads", spec.heads}};
}

NetworkSpec load_network(const json& entry) {
  return {entry.at("name"),
          entry.at("observations"),
          entry.at("actions"),
          entry.at("hidden"),
          enum_named<Activation>(activation_names, entry.at("activation")),
          entry.at("heads")};
}

// Nothing is allocated for a layer unless the file really holds an array of that size.
bool is_stored(const NetworkSpec& spec, const TensorFile& file) {
  return std::ranges::all_of(spec.layers(), [&](const LayerSpec& layer) {
    return layer.outputs > 0 &&
           file.shape(layer.weight()) == TensorFile::Dims{layer.outputs, layer.inputs};
  });
}

bool is_consistent(const PolicySpec& spec, int observations, const TensorFile& file) {
  const bool searches = spec.rule == ActionRule::search;
  const bool chooses =
      spec.rule == ActionRule::softmax || spec.rule == ActionRule::greedy || searches;
  std::vector heads(spec.rule == ActionRule::squashed_gaussian ? 2 : 1,
                    chooses ? spec.action.options() : spec.action.size());
  if (searches) {
    heads.push_back(1);
    if (spec.action.size() != 1 || spec.simulations < 0 || spec.simulations > most_simulations) {
      return false;
    }
  }
  const auto critic_fits = [&](const NetworkSpec& critic) {
    return critic.observations == observations && critic.heads == std::vector{1} &&
           (critic.actions == 0 || critic.actions == spec.action.size()) && is_stored(critic, file);
  };
  return chooses == spec.action.is_choice() && spec.actor.observations == observations &&
         spec.actor.actions == 0 && spec.actor.heads == heads && is_stored(spec.actor, file) &&
         spec.critics.size() <= most_critics && std::ranges::all_of(spec.critics, critic_fits);
}

std::pair<PolicySpec, ObservationEncoder> parse_description(const TensorFile& file) {
  const json entry = parse_json(file.text("policy"));
  PolicySpec spec{.action = load_space(entry, "action", file),
                  .rule = enum_named<ActionRule>(rule_names, entry.at("rule")),
                  .actor = load_network(entry.at("actor")),
                  .min_weight = entry.at("min_weight"),
                  .value_scale = entry.at("value_scale"),
                  .value_shift = entry.at("value_shift"),
                  .gamma = entry.at("gamma")};
  if (spec.rule == ActionRule::search) {
    spec.simulations = entry.at("simulations");
    spec.c_puct = entry.at("c_puct");
  }
  for (const json& critic : entry.at("critics")) {
    spec.critics.push_back(load_network(critic));
  }
  ObservationEncoder encoder(load_space(entry, "observation", file),
                             {entry.at("norm_obs"), entry.at("clip_obs")});
  if (!is_consistent(spec, encoder.width(), file) || encoder.settings().clip_obs <= 0) {
    throw InputError("its networks do not fit its spaces or its arrays");
  }
  encoder.archive(Archive::loading(file).part("normalizer"));
  return {std::move(spec), std::move(encoder)};
}

}  // namespace

ParameterLayout PolicySpec::layout() const {
  ParameterLayout layout;
  layout.add(actor);
  for (const NetworkSpec& critic : critics) {
    layout.add(critic);
  }
  if (rule == ActionRule::gaussian) {
    layout.add("log_std", {action.size()});
  }
  return layout;
}

void save_description(const PolicySpec& spec, ObservationEncoder encoder, TensorFile& file) {
  json entry{{"observation", save_space(encoder.space(), "observation", file)},
             {"action", save_space(spec.action, "action", file)},
             {"norm_obs", encoder.settings().norm_obs},
             {"clip_obs", encoder.settings().clip_obs},
             {"rule", rule_names[static_cast<int>(spec.rule)]},
             {"actor", save_network(spec.actor)},
             {"critics", json::array()},
             {"min_weight", spec.min_weight},
             {"value_scale", spec.value_scale},
             {"value_shift", spec.value_shift},
             {"gamma", spec.gamma}};
  if (spec.rule == ActionRule::search) {
    entry["simulations"] = spec.simulations;
    entry["c_puct"] = spec.c_puct;
  }
  for (const NetworkSpec& critic : spec.critics) {
    entry["critics"].push_back(save_network(critic));
  }
  file.put_text("policy", entry.dump());
  encoder.archive(Archive::saving(file).part("normalizer"));
}

std::pair<PolicySpec, ObservationEncoder> load_description(const TensorFile& file) {
  if (!file.has_text("policy")) {
    file.refuse("it is not a policy");
  }
  try {
    return parse_description(file);
  } catch (const json::exception&) {
    file.refuse("the description of its policy is incomplete");
  } catch (const FileError&) {
    throw;
  } catch (const InputError& error) {
    file.refuse(error.what());
  }
}

}  // namespace hone
