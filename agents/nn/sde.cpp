#include "agents/nn/sde.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <hone/core/error.hpp>

namespace hone {
namespace {

// Keeps a standard deviation above zero where all features are.
constexpr double least_variance = 1e-6;

class SpreadNetwork final : public Network {
 public:
  SpreadNetwork(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                const Parameters& parameters)
      : Network(parameters),
        inner_(std::move(inner)),
        learns_features_(spec.spread == Spread::of_learned_features),
        log_std_(parameters.value(spec.name + ".log_std")),
        log_std_gradient_(parameters.gradient(spec.name + ".log_std")) {}

  const Heads& infer(const Inputs& inputs) override {
    inferred_ = inner_->infer(inputs);
    inferred_.insert(inferred_.begin() + 1, variance_of(inferred_[1].square()).log_().mul_(0.5));
    return inferred_;
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    outputs_ = inner_->forward(inputs);
    features_ = outputs_[1];
    squares_ = features_.square();
    variance_ = variance_of(squares_);
    outputs_[1] = variance_.log().mul_(0.5);
    return outputs_;
  }

  // With v = f² · s², log sqrt(v) has the gradient f² s² / v for log s, and f s² / v for f.
  void run_backward(std::span<const Tensor> gradients) override {
    const Tensor slope = gradients[1] / variance_;
    log_std_gradient_.addcmul_(squares_.t().mm(slope), sigma_squared_);
    inner_->backward(Heads{gradients[0], learns_features_
                                             ? slope.mm(sigma_squared_.t()).mul_(features_)
                                             : at::zeros_like(features_)});
  }

  Tensor variance_of(const Tensor& squares) {
    if (std::exchange(sigma_version_, parameters().version()) != parameters().version()) {
      sigma_squared_ = (2 * log_std_).exp_();
    }
    return squares.mm(sigma_squared_).add_(least_variance);
  }

  std::unique_ptr<Network> inner_;
  bool learns_features_;
  Tensor log_std_;
  Tensor log_std_gradient_;
  Tensor sigma_squared_;
  std::uint64_t sigma_version_ = 0;
  Heads inferred_;
  Heads outputs_;
  Tensor features_;
  Tensor squares_;
  Tensor variance_;
};

}  // namespace

std::unique_ptr<Network> with_spread(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                     const Parameters& parameters) {
  return std::make_unique<SpreadNetwork>(std::move(inner), spec, parameters);
}

void SdeSettings::declare(Settings& settings) {
  settings.add("use_sde", use_sde, "Explore with noise that depends on the state (gSDE)");
  settings
      .add("sde_sample_freq", sde_sample_freq,
           "Steps between its draws, besides one at the start of each round; -1 for none")
      .at_least(-1)
      .only_if([this] { return use_sde; });
}

void SdeSettings::apply(NetworkSpec& actor, const Space& action, Spread spread) const {
  if (!use_sde) {
    if (sde_sample_freq != SdeSettings().sde_sample_freq) {
      throw InputError("sde_sample_freq does not combine with use_sde=false");
    }
    return;
  }
  if (action.is_choice()) {
    throw InputError("use_sde needs continuous actions, not " + action.describe());
  }
  if (actor.hidden.empty()) {
    throw InputError(
        "use_sde does not combine with net_arch=[], as it reads the last hidden layer");
  }
  actor.heads = {action.size()};
  actor.spread = spread;
}

void SdeSettings::validate(int round_steps, const std::string& subject) const {
  if (sde_sample_freq == 0 || sde_sample_freq > round_steps) {
    throw InputError("sde_sample_freq must be -1, or from 1 to " + subject +
                     ", as each round draws anew");
  }
}

SdeNoise::SdeNoise(const SdeSettings& settings, const NetworkSpec& actor)
    : period_(settings.sde_sample_freq),
      log_std_name_(actor.name + ".log_std"),
      sigmas_(static_cast<std::size_t>(actor.hidden.back()) * actor.heads[0]) {}

std::span<const float> SdeNoise::step(const Heads& inferred, const Parameters& parameters,
                                      Rng& rng) {
  draws_.resize(inferred[0].size(0) * sigmas_.size());
  scores_.resize(inferred[0].numel());
  if (age_ == 0 || (period_ > 0 && age_ % period_ == 0)) {
    std::ranges::generate(draws_, [&] { return static_cast<float>(rng.normal()); });
  }
  if (age_++ == 0) {  // the parameters stay as they are within a round
    const Tensor sigmas = to_host(parameters.value(log_std_name_).exp());
    std::ranges::copy(elements(sigmas), sigmas_.begin());
  }
  std::array fetched{inferred[1], inferred[2]};
  download(fetched);
  const auto& [host_log_stds, host_features] = fetched;
  const std::span<const float> features = elements(host_features);
  const std::size_t width = host_log_stds.size(1);
  const std::size_t depth = host_features.size(1);
  for (std::size_t at = 0; at < scores_.size(); ++at) {
    const std::size_t env = at / width;
    float noise = 0;
    for (std::size_t feature = 0, entry = at % width; feature < depth; ++feature, entry += width) {
      noise +=
          features[env * depth + feature] * sigmas_[entry] * draws_[env * sigmas_.size() + entry];
    }
    scores_[at] = noise * std::exp(-elements(host_log_stds)[at]);
  }
  return scores_;
}

}  // namespace hone
