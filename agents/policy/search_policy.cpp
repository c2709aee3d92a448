#include "agents/policy/search_policy.hpp"

#include "agents/distributions/categorical.hpp"
#include "core/base/rows.hpp"

namespace hone {

SearchPolicy::SearchPolicy(PolicySpec spec, ObservationEncoder encoder, const Engine& engine)
    : spec_(std::move(spec)), encoder_(std::move(encoder)), parameters_(spec_.layout(), engine) {}

void SearchPolicy::act(const Situation& situation, std::span<float> action, Rng* rng) {
  require_room_for_action(*this, action);
  act_each({&situation, 1}, action, {&rng, 1});
}

void SearchPolicy::act_each(std::span<const Situation> situations, std::span<float> actions,
                            std::span<Rng* const> rngs) {
  const std::vector<Insight> insights = inspect_each(situations);
  for (std::size_t row = 0; row < situations.size(); ++row) {
    const std::vector<float>& preferences = insights[row].preferences;
    actions[row] =
        static_cast<float>(rngs[row] != nullptr ? sample_option(preferences, *rngs[row])
                                                : best_option(preferences, situations[row].mask));
  }
}

Insight SearchPolicy::inspect(const Situation& situation) {
  return inspect_each({&situation, 1})[0];
}

// The trees of a batch of longer searches would take gigabytes.
bool SearchPolicy::gains_from_batches() const {
  return !parameters_.engine().device.is_cpu() &&
         std::int64_t{spec_.simulations} * spec_.action.options() <= 500'000;
}

std::vector<Insight> SearchPolicy::inspect_each(std::span<const Situation> situations) {
  for (const Situation& situation : situations) {
    require_situation_fits(*this, situation);
  }
  const TorchScope scope = parameters_.engine().scope();
  if (!evaluator_) {
    evaluator_.emplace(spec_.actor, parameters_, encoder_);
  }
  std::vector insights(situations.size(),
                       Insight{.preferences = std::vector<float>(spec_.action.options())});
  if (situations[0].game == nullptr || spec_.simulations == 0) {
    ask_network(situations, insights);
  } else {
    search(situations, insights);
  }
  return insights;
}

void SearchPolicy::ask_network(std::span<const Situation> situations, std::span<Insight> insights) {
  std::vector<float> obs;
  for (const Situation& situation : situations) {
    obs.insert(obs.end(), situation.obs.begin(), situation.obs.end());
  }
  const auto [logits, values] = evaluator_->evaluate(obs);
  std::vector<float> log_probabilities(spec_.action.options());
  for (std::size_t row = 0; row < situations.size(); ++row) {
    softmax(row_of(logits, row, log_probabilities.size()), situations[row].mask,
            insights[row].preferences, log_probabilities);
    insights[row].value = values[row];
  }
}

void SearchPolicy::search(std::span<const Situation> situations, std::span<Insight> insights) {
  for (std::size_t row = 0; row < situations.size(); ++row) {
    if (row == searches_.size()) {
      searches_.emplace_back(*situations[row].game,
                             SearchSettings{spec_.simulations, spec_.c_puct});
    }
    searches_[row].start(*situations[row].game);
  }
  runner_.run(std::span(searches_).first(situations.size()), *evaluator_, stop);
  for (std::size_t row = 0; row < situations.size(); ++row) {
    const SearchResult& result = searches_[row].result();
    for (int index = 0; index < std::ssize(result.policy); ++index) {
      insights[row].preferences[searches_[row].move(index)] = result.policy[index];
    }
    insights[row].value = result.value;
  }
}

std::unique_ptr<Policy> SearchPolicy::clone() const {
  return make_policy(spec_, encoder_, {&parameters_});
}

void SearchPolicy::save(TensorFile& file) const {
  save_description(spec_, encoder_, file);
  parameters_.save(file);
}

void SearchPolicy::set_simulations(int simulations) {
  spec_.simulations = simulations;
  searches_.clear();
}

}  // namespace hone
