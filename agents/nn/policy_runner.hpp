#pragma once

#include "agents/nn/policy_spec.hpp"
#include "agents/nn/prior_network.hpp"

namespace hone {

// Runs a policy's networks on one situation at a time, with its stack of frames and its memory.
//
// A caller's state holds the earlier frames, then the actor's memory, then the critic's.
class PolicyRunner {
 public:
  // All three must outlive it.
  PolicyRunner(const PolicySpec& spec, const ObservationEncoder& encoder,
               const Parameters& parameters);

  static int state_size(const PolicySpec& spec, const ObservationEncoder& encoder);

  // Runs the actor.
  void look(const Situation& situation);
  // These follow `look`. After the actor's own heads comes the parameter "log_std", if there is
  // one.
  std::span<const float> head(int index) const { return elements(heads_[index]); }
  // Where critics of actions read theirs.
  std::span<float> action() const { return elements(inputs_.actions); }
  // The critics' combined value, in their own units.
  double ask_critics(const Situation& situation);
  // Moves the caller's state on by the step.
  void advance(const Situation& situation);

 private:
  std::span<float> memory_in(const Situation& situation, int network) const;
  const Heads& run(Network& network, std::span<const float> memory);

  const PolicySpec& spec_;
  const ObservationEncoder& encoder_;
  std::unique_ptr<Network> actor_;
  std::optional<PriorNetwork> prior_;
  std::vector<std::unique_ptr<Network>> critics_;
  Tensor log_std_;
  std::vector<float> stack_;
  Inputs inputs_;
  Heads heads_;  // on the host
  Tensor next_memory_;
};

}  // namespace hone
