#pragma once

// Generalised state-dependent exploration (Raffin, Kober and Stulp 2021). An action's noise is the
// actor's last hidden layer times a matrix of normal draws, which is kept for many steps. In any
// one state that is a Gaussian with variance features² · σ², so such an actor gives its
// log standard deviation as a head, and losses treat it like any other.

#include <hone/core/settings.hpp>

#include "agents/nn/network.hpp"

namespace hone {

struct SdeSettings {
  bool use_sde = false;
  int sde_sample_freq = -1;

  void declare(Settings& settings);
  // Gives `actor` the head for it, if it is asked for. Throws InputError if it does not fit.
  void apply(NetworkSpec& actor, const Space& action, SdeMode mode) const;
  // Throws InputError if `sde_sample_freq` never comes up in a round of this many steps, which the
  // setting `subject` gives.
  void validate(int round_steps, const std::string& subject) const;
};

// The draws of a batch of environments.
class SdeNoise {
 public:
  SdeNoise(const SdeSettings& settings, const Parameters& parameters, const NetworkSpec& actor);

  // The next step draws anew, as does every `sde_sample_freq`-th from there.
  void restart() { age_ = 0; }
  // The learned log σ, on the device of the parameters.
  const Tensor& log_sigma() const { return log_sigma_; }
  // Each action's noise in units of its standard deviation. `inferred` is on the host, and has what
  // `Network::infer` gave and then `log_sigma`. The result is valid until the next call.
  std::span<const float> step(const Heads& inferred, Rng& rng);

 private:
  int period_;
  Tensor log_sigma_;
  std::int64_t age_ = 0;
  std::vector<float> draws_;  // [environments, features, actions]
  std::vector<float> sigmas_;
  std::vector<float> scores_;
};

}  // namespace hone
