#pragma once

#include "agents/policy/network_policy.hpp"
#include "agents/search/network_evaluator.hpp"
#include "agents/search/search.hpp"
#include "core/env/batch_policy.hpp"
#include "core/games/player.hpp"

namespace hone {

// AlphaZero's policy. It searches where the situation holds the game, and otherwise its network
// decides alone.
class SearchPolicy final : public SearchingPolicy, public BatchPolicy {
 public:
  SearchPolicy(PolicySpec spec, ObservationEncoder encoder, const Engine& engine);

  Parameters& parameters() { return parameters_; }

  const Space& observation_space() const override { return encoder_.space(); }
  const Space& action_space() const override { return spec_.action; }
  void act(const Situation& situation, std::span<float> action, Rng* rng) override;
  // Either all situations hold a game, or none does.
  void act_each(std::span<const Situation> situations, std::span<float> actions,
                std::span<Rng* const> rngs) override;
  Insight inspect(const Situation& situation) override;
  std::unique_ptr<Policy> clone() const override;
  void save(TensorFile& file) const override;

  int simulations() const override { return spec_.simulations; }
  void set_simulations(int simulations) override;

 private:
  bool gains_from_batches() const override;
  std::vector<Insight> inspect_each(std::span<const Situation> situations);
  void ask_network(std::span<const Situation> situations, std::span<Insight> insights);
  void search(std::span<const Situation> situations, std::span<Insight> insights);

  PolicySpec spec_;
  ObservationEncoder encoder_;
  Parameters parameters_;
  // Made on first use.
  std::optional<NetworkEvaluator> evaluator_;
  std::vector<Search> searches_;
  SearchRunner runner_;
};

}  // namespace hone
