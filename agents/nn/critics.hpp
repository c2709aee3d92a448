#pragma once

#include "agents/losses/temporal_difference.hpp"
#include "agents/nn/pop_art.hpp"
#include "agents/nn/trainable.hpp"

namespace hone {

struct PolicySpec;

struct CriticSettings {
  int n_critics = 2;
  double min_weight = 1;
  double tau = 0.005;
  std::optional<double> learning_rate;
  std::optional<double> weight_decay;
  PopArtSettings pop_art;

  void declare(Settings& settings);
};

// The critics of actions that DDPG, TD3 and SAC learn. Their values combine as
// min_weight * min + (1 - min_weight) * max (Fujimoto, Meger and Precup 2019).
class Critics {
 public:
  // Their optimiser is `optimizer` with what `settings` overrides.
  Critics(const CriticSettings& settings, const NetworkSpec& spec,
          const OptimizerSettings& optimizer, const Engine& engine);

  // What follows each transition of a batch.
  struct Future {
    Tensor actions;
    Tensor log_probabilities;  // undefined without an entropy bonus
    double temperature = 0;
  };
  // One gradient step on the sum of the critics' squared errors, times `weight`.
  void learn(const Batch& batch, const Future& future, double weight, Metrics& metrics);
  // The size of each row's error in that step, where the batch was drawn by priority.
  std::span<const float> errors() const { return errors_.means(); }

  struct Appraisal {
    double mean_value = 0;
    // Of minus the mean value, which an actor descends.
    Tensor action_gradient;
  };
  // Combines the first `count` critics. The result is valid until the next call.
  const Appraisal& appraise(const Tensor& obs, const Tensor& actions, int count);

  void update_targets() { networks_.update_targets(settings_.tau); }
  int count() const { return settings_.n_critics; }
  Trainable& networks() { return networks_; }
  const Trainable& networks() const { return networks_; }

  // Adds the critics to a policy's description.
  void describe(PolicySpec& spec) const;
  // Follows the loading of weights from a policy with this description.
  void adopt(const PolicySpec& spec);
  void archive(const Archive& archive);

 private:
  const Tensor& combine(double slope);

  CriticSettings settings_;
  Engine engine_;
  Trainable networks_;
  PopArt pop_art_;
  TemporalDifference temporal_difference_;
  RowErrors errors_;
  std::vector<Tensor> values_;  // a column per critic
  std::vector<Tensor> shares_;  // the combination's gradient for each of those
  Tensor combined_;
  Appraisal appraisal_;
};

}  // namespace hone
