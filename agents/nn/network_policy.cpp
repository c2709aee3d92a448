#include "agents/nn/network_policy.hpp"

#include <hone/core/error.hpp>

#include "agents/losses/choices.hpp"
#include "agents/losses/squash.hpp"
#include "agents/nn/network.hpp"
#include "agents/search/search_policy.hpp"
#include "core/finite.hpp"
#include "core/playthrough.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

class NetworkPolicy final : public Policy {
 public:
  NetworkPolicy(PolicySpec spec, ObservationEncoder encoder, const Engine& engine)
      : spec_(std::move(spec)), encoder_(std::move(encoder)), parameters_(spec_.layout(), engine) {}

  Parameters& parameters() { return parameters_; }

  const Space& observation_space() const override { return encoder_.space(); }
  const Space& action_space() const override { return spec_.action; }

  void act(const Situation& situation, std::span<float> action, Rng* rng) override {
    require_room_for_action(*this, action);
    run_actor(situation);
    if (spec_.action.is_choice()) {
      choose(situation.mask, action, rng);
    } else {
      steer(action, rng);
      fit_to_box(action);
    }
  }

  Insight inspect(const Situation& situation) override {
    run_actor(situation);
    Insight insight{.gamma = spec_.gamma};
    const std::span<float> action = elements(inputs_.actions);
    std::optional<double> value;
    if (spec_.rule == ActionRule::softmax) {
      choose(situation.mask, action, nullptr);
      insight.preferences = probabilities_;
    } else if (spec_.rule == ActionRule::greedy) {
      insight.kind = Insight::Kind::action_values;
      insight.preferences.assign(head(0).begin(), head(0).end());
      value = head(0)[best_option(head(0), situation.mask)];
    } else {
      insight.kind = Insight::Kind::actions;
      steer(action, nullptr);
      insight.preferences.assign(action.begin(), action.end());
      fit_to_box(insight.preferences);
    }
    if (!critics_.empty()) {
      value = ask_critics();
    }
    if (value) {
      insight.value = static_cast<float>(spec_.value_scale * *value + spec_.value_shift);
    }
    return insight;
  }

  std::unique_ptr<Policy> clone() const override {
    return make_policy(spec_, encoder_, {&parameters_});
  }

  void save(TensorFile& file) const override {
    save_description(spec_, encoder_, file);
    parameters_.save(file);
  }

 private:
  // Most copies that a run takes never act, so the networks are made on first use.
  void prepare() {
    actor_ = make_network(spec_.actor, parameters_);
    for (const NetworkSpec& critic : spec_.critics) {
      critics_.push_back(make_network(critic, parameters_));
    }
    inputs_ = {host_matrix(1, encoder_.width()), host_matrix(1, spec_.action.size())};
    heads_.resize(spec_.actor.heads.size());
    if (spec_.rule == ActionRule::gaussian) {
      heads_.push_back(to_host(parameters_.value("log_std")));
    }
    probabilities_.resize(spec_.action.options());
    log_probabilities_.resize(spec_.action.options());
  }

  void run_actor(const Situation& situation) {
    require_situation_fits(*this, situation);
    if (!actor_) {
      prepare();
    }
    encoder_.encode(situation.obs, elements(inputs_.obs));
    std::ranges::transform(actor_->infer(inputs_), heads_.begin(), to_host);
  }

  std::span<const float> head(int index) const { return elements(heads_[index]); }

  void choose(Mask mask, std::span<float> action, Rng* rng) {
    int first = 0;
    for (int choice = 0; choice < spec_.action.size(); ++choice) {
      const int count = spec_.action.counts()[choice];
      const std::span<const float> scores = head(0).subspan(first, count);
      const Mask legal = part_of(mask, first, count);
      int option = best_option(scores, legal);
      if (spec_.rule == ActionRule::softmax) {
        const std::span<float> probabilities = std::span(probabilities_).subspan(first, count);
        softmax(scores, legal, probabilities, log_probabilities_);
        option = rng != nullptr ? sample_option(probabilities, *rng) : option;
      }
      action[choice] = static_cast<float>(option);
      first += count;
    }
  }

  // The action as a critic sees it, before `fit_to_box`.
  void steer(std::span<float> action, Rng* rng) const {
    const bool squashed = spec_.rule != ActionRule::gaussian;
    for (std::size_t i = 0; i < action.size(); ++i) {
      action[i] = head(0)[i];
      if (rng != nullptr && heads_.size() > 1) {
        const float log_std =
            squashed ? std::clamp(head(1)[i], lowest_log_std, highest_log_std) : head(1)[i];
        action[i] += std::exp(log_std) * static_cast<float>(rng->normal());
      }
      action[i] = squashed ? std::tanh(action[i]) : action[i];
    }
    if (!all_finite(action)) {
      throw NumericError("the policy's action is NaN or infinite");
    }
  }

  void fit_to_box(std::span<float> action) const {
    if (spec_.rule == ActionRule::gaussian) {
      clip_to(spec_.action, action);
    } else {
      stretch_to(spec_.action, action);
    }
  }

  double ask_critics() {
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (const auto& critic : critics_) {
      const auto value = critic->infer(inputs_)[0].item<double>();
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
    return std::lerp(highest, lowest, spec_.min_weight);
  }

  PolicySpec spec_;
  ObservationEncoder encoder_;
  Parameters parameters_;
  std::unique_ptr<Network> actor_;
  std::vector<std::unique_ptr<Network>> critics_;
  Inputs inputs_;
  Heads heads_;  // on the host; the second, where there is one, holds log standard deviations
  std::vector<float> probabilities_;
  std::vector<float> log_probabilities_;
};

std::string shape_text(const PolicySpec& spec, const ObservationEncoder& encoder) {
  std::string text = concat("net_arch=[", join(spec.actor.hidden, ","), "]");
  if (!spec.critics.empty()) {
    text += concat(" critic_arch=[", join(spec.critics[0].hidden, ","), "]");
  }
  if (!spec.critics.empty() && spec.critics[0].actions > 0) {
    text += concat(" n_critics=", spec.critics.size());
  }
  return concat(text, " activation=", activation_names[static_cast<int>(spec.actor.activation)],
                " norm_obs=", encoder.settings().norm_obs ? "true" : "false");
}

// Makes the class that the rule calls for, and lets `fill` write its parameters.
template <class Fill>
std::unique_ptr<Policy> build_policy(const PolicySpec& spec, const ObservationEncoder& encoder,
                                     const Engine& engine, Fill fill) {
  const auto filled = [&](auto policy) -> std::unique_ptr<Policy> {
    fill(policy->parameters());
    return policy;
  };
  return spec.rule == ActionRule::search
             ? filled(std::make_unique<SearchPolicy>(spec, encoder, engine))
             : filled(std::make_unique<NetworkPolicy>(spec, encoder, engine));
}

}  // namespace

std::unique_ptr<Policy> make_policy(const PolicySpec& spec, const ObservationEncoder& encoder,
                                    std::initializer_list<const Parameters*> sources) {
  return build_policy(spec, encoder, (*sources.begin())->engine(), [&](Parameters& parameters) {
    for (const Parameters* source : sources) {
      parameters.copy_from(*source);
    }
  });
}

std::unique_ptr<Policy> read_policy(const TensorFile& file, const Compute& compute) {
  const auto [spec, encoder] = load_description(file);
  return build_policy(spec, encoder, start_engine(compute),
                      [&](Parameters& parameters) { parameters.load(file); });
}

void require_situation_fits(const Policy& policy, const Situation& situation) {
  const int observed = policy.observation_space().size();
  const int options = policy.action_space().options();
  if (std::ssize(situation.obs) != observed ||
      (!situation.mask.empty() && std::ssize(situation.mask) != options)) {
    throw InputError(concat("the policy takes ", observed, " observed values and ", options,
                            " mask entries, not ", situation.obs.size(), " and ",
                            situation.mask.size()));
  }
  if (std::ssize(situation.state) != policy.state_size()) {
    throw InputError(concat("the policy's state has ", policy.state_size(), " elements, not ",
                            situation.state.size()));
  }
}

void require_room_for_action(const Policy& policy, std::span<float> action) {
  if (const int size = policy.action_space().size(); std::ssize(action) != size) {
    throw InputError(concat("an action has ", size, " elements, not ", action.size()));
  }
}

PolicySpec adopt_policy(const TensorFile& saved, const PolicySpec& own, ObservationEncoder& encoder,
                        std::initializer_list<Parameters*> targets) {
  const auto [spec, saved_encoder] = load_description(saved);
  require_fit({saved_encoder.space(), spec.action}, {encoder.space(), own.action});
  if (spec.rule != own.rule) {
    saved.refuse("it was trained by an agent with another kind of network");
  }
  if (shape_text(spec, saved_encoder) != shape_text(own, encoder)) {
    saved.refuse(concat("it has ", shape_text(spec, saved_encoder), ", and this run has ",
                        shape_text(own, encoder)));
  }
  for (Parameters* target : targets) {
    target->load(saved);
  }
  encoder.archive(Archive::loading(saved).part("normalizer"));
  return spec;
}

}  // namespace hone
