#pragma once

#include "agents/policy/network_policy.hpp"
#include "agents/search/network_evaluator.hpp"
#include "agents/search/search.hpp"
#include "core/games/player.hpp"

namespace hone {

// AlphaZero's policy. It searches where the situation holds the game, and otherwise its network
// decides alone.
class SearchPolicy final : public SearchingPolicy {
 public:
  SearchPolicy(PolicySpec spec, ObservationEncoder encoder, const Engine& engine);

  Parameters& parameters() { return parameters_; }

  const Space& observation_space() const override { return encoder_.space(); }
  const Space& action_space() const override { return spec_.action; }
  void act(const Situation& situation, std::span<float> action, Rng* rng) override;
  Insight inspect(const Situation& situation) override;
  std::unique_ptr<Policy> clone() const override;
  void save(TensorFile& file) const override;

  int simulations() const override { return spec_.simulations; }
  void set_simulations(int simulations) override;

 private:
  PolicySpec spec_;
  ObservationEncoder encoder_;
  Parameters parameters_;
  // Made on first use.
  std::optional<NetworkEvaluator> evaluator_;
  std::optional<Search> search_;
  SearchRunner runner_;
};

}  // namespace hone
