#include "agents/policy/search_policy.hpp"

#include "agents/distributions/categorical.hpp"

namespace hone {

SearchPolicy::SearchPolicy(PolicySpec spec, ObservationEncoder encoder, const Engine& engine)
    : spec_(std::move(spec)), encoder_(std::move(encoder)), parameters_(spec_.layout(), engine) {}

void SearchPolicy::act(const Situation& situation, std::span<float> action, Rng* rng) {
  require_room_for_action(*this, action);
  const std::vector<float> preferences = inspect(situation).preferences;
  action[0] = static_cast<float>(rng != nullptr ? sample_option(preferences, *rng)
                                                : best_option(preferences, situation.mask));
}

Insight SearchPolicy::inspect(const Situation& situation) {
  require_situation_fits(*this, situation);
  const TorchScope scope = parameters_.engine().scope();
  if (!evaluator_) {
    evaluator_.emplace(spec_.actor, parameters_, encoder_);
  }
  Insight insight{.preferences = std::vector<float>(spec_.action.options())};
  if (situation.game == nullptr || spec_.simulations == 0) {
    const auto [logits, values] = evaluator_->evaluate(situation.obs);
    std::vector<float> log_probabilities(logits.size());
    softmax(logits, situation.mask, insight.preferences, log_probabilities);
    insight.value = values[0];
    return insight;
  }
  if (!search_) {
    search_.emplace(*situation.game, SearchSettings{spec_.simulations, spec_.c_puct});
  }
  search_->start(*situation.game);
  runner_.run({&*search_, 1}, *evaluator_, stop);
  const SearchResult& result = search_->result();
  for (int index = 0; index < std::ssize(result.policy); ++index) {
    insight.preferences[search_->move(index)] = result.policy[index];
  }
  insight.value = result.value;
  return insight;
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
  search_.reset();
}

}  // namespace hone
