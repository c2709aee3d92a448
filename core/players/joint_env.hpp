#pragma once

#include "core/players/roster.hpp"

namespace hone {

// A `MultiAgentEnv` as one environment with the joint spaces of `Roster`, so that batches, resuming
// and checks serve it as any other. Its reward is the sum of the players'. It lets players leave,
// and applies the time limit.
class JointEnv final : public Env {
 public:
  // What the latest step was for one player. A reset leaves it as it is.
  struct Outcome {
    bool acted = false;
    StepResult result;
    double learning_reward = 0;
    // The player's own episode, since it joined.
    Episode episode;

    bool left() const { return result.terminated || result.truncated; }
  };

  // `roster` must outlive it.
  JointEnv(const Roster& roster, std::unique_ptr<MultiAgentEnv> env, bool with_state = false);

  EnvSpec spec() const override { return roster_.joint_spec(with_state_); }
  void reset(std::uint64_t seed, std::span<float> obs) override;
  // As `MultiAgentEnv::begin_step`.
  void begin_step(Action action);
  // A player that leaves has its last observation in `obs`, and one that was absent a blank.
  StepResult step(Action action, std::span<float> obs) override;
  // Every option of an absent player is legal.
  void legal_actions(std::span<std::uint8_t> mask) const override;
  void draw(Scene& scene) const override { env_->draw(scene); }
  void set_progress(double fraction) override { env_->set_progress(fraction); }
  void write_step_info(StepInfo& info) const override { env_->write_step_info(info); }

  const MultiAgentEnv& game() const { return *env_; }
  // Of the running episode.
  std::uint64_t seed() const { return seed_; }
  bool is_present(int player) const { return players_[player].present; }
  // Whether it has yet to act since it joined.
  bool is_new(int player) const { return running_[player].length == 0; }
  std::span<const std::uint8_t> mask_of(int player) const { return players_[player].mask; }
  const Outcome& outcome(int player) const { return outcomes_[player]; }
  // The task's metrics at the latest step on which a player left.
  const StepInfo& leaving_info() const { return leaving_info_; }

 private:
  void hand_out(Action action);
  void prepare(std::span<float> obs);
  void settle(int player, bool out_of_time);
  void complete(std::span<float> obs, bool after_step);
  bool has_legal_action(int player) const;

  const Roster& roster_;
  std::unique_ptr<MultiAgentEnv> env_;
  bool with_state_;
  std::vector<PlayerState> players_;
  std::vector<std::uint8_t> masks_;
  std::vector<Episode> running_;
  std::vector<Outcome> outcomes_;
  StepInfo leaving_info_;
  std::uint64_t seed_ = 0;
  std::int64_t steps_ = 0;
};

// Makes them from a maker. Both arguments must outlive it.
class JointFactory final : public EnvFactory {
 public:
  JointFactory(const MultiAgentEnvMaker& maker, const Roster& roster, bool with_state)
      : maker_(maker), roster_(roster), with_state_(with_state) {}

  std::unique_ptr<Env> make() const override;
  std::unique_ptr<Env> make_for_drawing() const override;
  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override;
  // The same, and the batch's own instances.
  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options,
                                     std::vector<JointEnv*>& members) const;

 private:
  EnvSpec spec_as_made() const override { return roster_.joint_spec(with_state_); }

  const MultiAgentEnvMaker& maker_;
  const Roster& roster_;
  bool with_state_;
};

}  // namespace hone
