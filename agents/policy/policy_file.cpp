// A policy's description, as its file holds it.

#include <hone/core/error.hpp>
#include <hone/core/role_policies.hpp>

#include "agents/distributions/action_order.hpp"
#include "agents/distributions/action_scaling.hpp"
#include "agents/nn/network_json.hpp"
#include "agents/nn/parameters.hpp"
#include "agents/policy/policy_spec.hpp"
#include "core/base/text.hpp"
#include "core/env/space_json.hpp"
#include "core/games/player.hpp"
#include "core/io/json.hpp"

namespace hone {
namespace {

const std::vector<std::string> rule_names{"softmax",  "gaussian",          "greedy",
                                          "squashed", "squashed_gaussian", "search"};
// In place of "gaussian" where elements are stretched, so that an earlier Hone refuses the file.
constexpr const char* stretched_rule = "stretched_gaussian";

SortedJson save_space(const Space& space, const std::string& name, TensorFile& file) {
  BoxBounds bounds;
  SortedJson entry = space_to_json(space, bounds);
  if (!bounds.low.empty()) {
    file.put<float>(name + ".low", bounds.low);
    file.put<float>(name + ".high", bounds.high);
  }
  return entry;
}

Space load_space(const SortedJson& description, const std::string& name, const TensorFile& file) {
  const auto bounds = [&](const char* side) {
    const std::span<const float> values =
        file.contains(name + ".low") ? file.get<float>(name + side) : std::span<const float>();
    return std::vector(values.begin(), values.end());
  };
  return space_from_json(description.at(name), {bounds(".low"), bounds(".high")});
}

// Nothing is allocated for a network unless the file really holds arrays of its sizes.
bool is_stored(const NetworkSpec& spec, const TensorFile& file) {
  return std::ranges::all_of(spec.layers().weights(), [&](const WeightSpec& array) {
    return file.shape(array.name) == array.shape && !file.get<float>(array.name).empty();
  });
}

bool has_fitting_heads(const PolicySpec& spec) {
  const std::vector<int>& heads = spec.actor.heads;
  const int size = spec.action.size();
  const int options = spec.action.options();
  const bool plain = spec.actor.sde == SdeMode::none;
  switch (spec.rule) {
    case ActionRule::softmax:
      return plain && spec.action.is_choice() && heads == std::vector{options};
    case ActionRule::greedy: {
      const auto fits = [&](int head) {
        return head == std::int64_t{options} * spec.returns.atoms;
      };
      const int least_atoms = spec.returns.kind == ReturnDistribution::Kind::categorical ? 2 : 1;
      return plain && size == 1 && spec.returns.atoms >= least_atoms &&
             (spec.returns.kind != ReturnDistribution::Kind::mean || spec.returns.atoms == 1) &&
             (spec.actor.dueling_atoms == 0 || spec.actor.dueling_atoms == spec.returns.atoms) &&
             std::ranges::all_of(heads, fits);
    }
    case ActionRule::search:
      return plain && size == 1 && heads == std::vector{options, 1} && spec.simulations >= 0 &&
             spec.simulations <= most_simulations && spec.actor.state_size() == 0;
    case ActionRule::gaussian:
      return !spec.action.is_choice() && (plain || options == 0) &&
             heads == std::vector{head_width(spec.action)};
    case ActionRule::squashed:
    case ActionRule::squashed_gaussian:
      break;
  }
  return options == 0 &&
         heads == std::vector(spec.rule == ActionRule::squashed_gaussian && plain ? 2 : 1, size);
}

bool has_sound_numbers(const PolicySpec& spec) {
  const auto is_share = [](double number) { return number >= 0 && number <= 1; };
  return is_share(spec.gamma) && is_share(spec.min_weight) && spec.c_puct >= 0 &&
         spec.critic_quantiles >= 0;
}

bool is_plain_table(const PolicySpec& spec) {
  const NetworkSpec& table = spec.actor;
  return table.layers().weights().size() == 2 &&
         table.heads == std::vector{spec.action.options()} && !spec.prior();
}

bool has_bytes(const Space& space) {
  return std::ranges::any_of(space.leaves(), [](const Space::Part& part) {
    return part.space.kind() == Space::Kind::bytes;
  });
}

// Only a network that treats all alike can do without the parts.
bool reads_frames(const NetworkSpec& network, const ObservationEncoder& encoder) {
  const FramePlan& plan = encoder.plan();
  if (network.parts.empty()) {
    return plan.sections.size() == 1 ||
           (!plan.layout.is_mixed() && network.embedding_size == 0 && network.image.empty());
  }
  const auto is_same = [](const InputPart& part, const FramePlan::Section& section) {
    return part.width == section.width && part.is_embedded == section.is_embedded;
  };
  return network.frame == plan.layout && std::ranges::equal(network.parts, plan.sections, is_same);
}

bool is_consistent(const PolicySpec& spec, const ObservationEncoder& encoder,
                   const TensorFile& file) {
  const int embedding_rows =
      encoder.settings().embedding_size > 0 ? 1 + encoder.space().options() : 0;
  const auto reads_observations = [&](const NetworkSpec& network) {
    return network.observations == (spec.tabular ? table_rows(encoder) : encoder.width()) &&
           reads_frames(network, encoder) &&
           network.embedding_size == encoder.settings().embedding_size &&
           network.embedding_rows == embedding_rows &&
           network.recurrence == spec.actor.recurrence &&
           network.recurrent_size == spec.actor.recurrent_size &&
           (network.dueling_atoms == 0 || spec.rule == ActionRule::greedy) &&
           is_stored(network, file);
  };
  const auto critic_fits = [&](const NetworkSpec& critic) {
    return critic.heads[0] == std::max(spec.critic_quantiles, 1) &&
           (critic.actions == 0 || critic.actions == spec.action.size()) &&
           (critic.extractor_owner.empty() || critic.extractor() == spec.actor.extractor()) &&
           reads_observations(critic);
  };
  const bool stacks_in_search =
      spec.rule == ActionRule::search && encoder.settings().frame_stack > 1;
  return has_fitting_heads(spec) && can_stretch(spec.action, spec.stretched) &&
         has_sound_numbers(spec) && (!spec.tabular || is_plain_table(spec)) &&
         !has_bytes(spec.action) && !stacks_in_search && spec.actor.actions == 0 &&
         spec.actor.extractor_owner.empty() && (!spec.masked || spec.action.options() > 0) &&
         reads_observations(spec.actor) && (spec.actor.state_size() == 0 || !spec.prior()) &&
         (!spec.prior() || is_stored(*spec.prior(), file)) &&
         std::ranges::all_of(spec.critics, critic_fits);
}

std::pair<PolicySpec, ObservationEncoder> parse_description(const TensorFile& file) {
  const SortedJson entry = parse_json(file.text("policy"));
  const bool stretches = entry.at("rule") == stretched_rule;
  PolicySpec spec{.action = load_space(entry, "action", file),
                  .rule = stretches ? ActionRule::gaussian
                                    : enum_named<ActionRule>(rule_names, entry.at("rule")),
                  .actor = load_network(entry.at("actor")),
                  .min_weight = entry.at("min_weight"),
                  .value_scale = entry.at("value_scale"),
                  .value_shift = entry.at("value_shift"),
                  .gamma = entry.at("gamma"),
                  .masked = entry.at("masked")};
  spec.critic_quantiles = entry.value("critic_quantiles", 0);
  if (stretches) {
    entry.at("stretched").get_to(spec.stretched);
  }
  if (spec.rule == ActionRule::search) {
    spec.simulations = entry.at("simulations");
    spec.c_puct = entry.at("c_puct");
  }
  if (spec.rule == ActionRule::greedy) {
    const SortedJson& returns = entry.at("returns");
    spec.returns = {
        enum_named<ReturnDistribution::Kind>(return_kind_names, returns.at("distribution")),
        returns.at("atoms"), returns.at("low"), returns.at("high")};
    spec.prior_scale = entry.at("prior_scale");
    spec.tabular = entry.at("tabular");
  }
  if (entry.at("critics").size() > most_critics) {
    throw InputError("it has too many critics");
  }
  for (const SortedJson& critic : entry.at("critics")) {
    spec.critics.push_back(load_network(critic));
  }
  ObservationEncoder encoder(load_space(entry, "observation", file),
                             {entry.at("norm_obs"), entry.at("clip_obs"), entry.at("frame_stack"),
                              spec.actor.embedding_size});
  if (!is_consistent(spec, encoder, file) || encoder.settings().clip_obs <= 0) {
    throw InputError("its networks do not fit its spaces or its arrays");
  }
  require_memory(sizeof(float) * spec.actor.layers().activations(), "acting with it");
  encoder.archive(Archive::loading(file).part("normalizer"));
  return {std::move(spec), std::move(encoder)};
}

}  // namespace

void save_description(const PolicySpec& spec, ObservationEncoder encoder, TensorFile& file) {
  SortedJson entry{{"observation", save_space(encoder.space(), "observation", file)},
                   {"action", save_space(spec.action, "action", file)},
                   {"norm_obs", encoder.settings().norm_obs},
                   {"clip_obs", encoder.settings().clip_obs},
                   {"frame_stack", encoder.settings().frame_stack},
                   {"rule", rule_names[static_cast<int>(spec.rule)]},
                   {"actor", save_network(spec.actor)},
                   {"critics", SortedJson::array()},
                   {"min_weight", spec.min_weight},
                   {"value_scale", spec.value_scale},
                   {"value_shift", spec.value_shift},
                   {"gamma", spec.gamma},
                   {"masked", spec.masked}};
  if (spec.critic_quantiles > 0) {
    entry["critic_quantiles"] = spec.critic_quantiles;
  }
  if (!spec.stretched.empty()) {
    entry["rule"] = stretched_rule;
    entry["stretched"] = spec.stretched;
  }
  if (spec.rule == ActionRule::search) {
    entry["simulations"] = spec.simulations;
    entry["c_puct"] = spec.c_puct;
  }
  if (spec.rule == ActionRule::greedy) {
    const auto& [kind, atoms, low, high] = spec.returns;
    entry["returns"] = {{"distribution", return_kind_names[static_cast<int>(kind)]},
                        {"atoms", atoms},
                        {"low", low},
                        {"high", high}};
    entry["prior_scale"] = spec.prior_scale;
    entry["tabular"] = spec.tabular;
  }
  for (const NetworkSpec& critic : spec.critics) {
    entry["critics"].push_back(save_network(critic));
  }
  file.put_text("policy", entry.dump());
  encoder.archive(Archive::saving(file).part("normalizer"));
}

std::pair<PolicySpec, ObservationEncoder> load_description(const TensorFile& file) {
  if (!file.has_text("policy")) {
    file.refuse(RolePolicies::split(file).empty()
                    ? "it is not a policy"
                    : "it has the policies of roles, and this environment has none");
  }
  try {
    return parse_description(file);
  } catch (const SortedJson::exception&) {
    file.refuse("the description of its policy is incomplete");
  } catch (const FileError&) {
    throw;
  } catch (const InputError& error) {
    file.refuse(error.what());
  }
}

}  // namespace hone
