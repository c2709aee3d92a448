#pragma once

#include "core/players/multi_factory.hpp"

namespace hone {

// An environment with several players, as the player on show sees it. The others act by themselves.
// An episode lasts until all have left, and this player's steps give nothing while it is absent.
class PlayerEnv final : public Env {
 public:
  // `factory` must outlive it.
  PlayerEnv(const MultiFactory& factory, std::unique_ptr<MultiAgentEnv> env);

  EnvSpec spec() const override { return factory_.spec(); }
  void reset(std::uint64_t seed, std::span<float> obs) override;
  StepResult step(Action action, std::span<float> obs) override;
  void legal_actions(std::span<std::uint8_t> mask) const override;
  void draw(Scene& scene) const override { joint_.draw(scene); }
  void set_progress(double fraction) override { joint_.set_progress(fraction); }
  void write_step_info(StepInfo& info) const override { joint_.write_step_info(info); }
  void follow_pointer(double x, double y, std::span<float> action) const override;

  // Lets `policy` play the roles that learn, or with null the stand-in. Returns a copy of the
  // policy that this player then has, or null if it has none.
  std::unique_ptr<Policy> seat(const Policy* policy, bool samples);
  // What this player's own controller would do now.
  std::span<const float> own_action();
  bool is_present() const { return joint_.is_present(player_); }

 private:
  void show(std::span<float> obs);

  const MultiFactory& factory_;
  const Roster& roster_;
  int player_;
  JointEnv joint_;
  // Unset until `seat` or the first step.
  std::optional<Lineup> lineup_;
  Autopilot autopilot_;
  Rng rng_;
  std::vector<float> obs_;
  std::vector<float> actions_;
  bool has_chosen_ = false;
};

}  // namespace hone
