#include "agents/api/pool_play.hpp"

#include "agents/policy/network_policy.hpp"
#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"

namespace hone {
namespace {

// The pool starts with a random player. Once it is full, each new member replaces the oldest.
class PoolPlay final : public Agent {
 public:
  PoolPlay(const AgentFactory& learner, const GameFactory& game, std::uint64_t seed,
           Compute compute)
      : spec_(game.start()->spec()),
        options_(game.options()),
        compute_(std::move(compute)),
        opponents_(std::make_shared<Opponents>(random_player(spec_))),
        env_(game.training_pairing(opponents_)),
        learner_(learner.make(env_, seed, compute_)),
        saved_members_(options_.pool_size) {
    // Each opponent moves in one position at a time, which would be a wait for a device.
    compute_.backend = compute_.device == "cpu" ? learner_->backend() : Backend::automatic;
    compute_.device = "cpu";
  }

  void advance(Progress& progress) override {
    const std::int64_t before = progress.steps;
    learner_->advance(progress);
    if (progress.steps / options_.pool_every > before / options_.pool_every) {
      const auto slot = static_cast<int>(++joined_ % options_.pool_size);
      learner_->policy()->save(saved_members_[slot] = {});
      admit(slot);
    }
  }

  std::unique_ptr<Policy> policy() const override { return learner_->policy(); }

  void archive(const Archive& archive) override {
    archive.counter("pool.joined", joined_);
    const std::int64_t filled = std::min<std::int64_t>(joined_ + 1, options_.pool_size);
    for (int slot = joined_ < options_.pool_size ? 1 : 0; slot < filled; ++slot) {
      archive.file(concat("pool.", slot), saved_members_[slot]);
      if (archive.is_loading()) {
        admit(slot);
      }
    }
    learner_->archive(archive);
  }

  void init_from(const TensorFile& saved) override { learner_->init_from(saved); }
  Backend backend() const override { return learner_->backend(); }

 private:
  void admit(int slot) {
    opponents_->put(slot, policy_player(spec_, read_policy(saved_members_[slot], compute_), true));
  }

  GameSpec spec_;
  GameOptions options_;
  Compute compute_;
  std::shared_ptr<Opponents> opponents_;
  PairingFactory env_;
  std::unique_ptr<Agent> learner_;
  std::int64_t joined_ = 0;
  std::vector<TensorFile> saved_members_;
};

class PoolPlayFactory final : public AgentFactory {
 public:
  explicit PoolPlayFactory(std::unique_ptr<AgentFactory> learner) : learner_(std::move(learner)) {}

  void declare(Settings& settings) override { learner_->declare(settings); }

  std::unique_ptr<Agent> make(const EnvFactory& env, std::uint64_t seed,
                              const Compute& compute) const override {
    const GameFactory* game = as_game(env);
    if (game == nullptr || game->options().opponent != GameOptions::self) {
      return learner_->make(env, seed, compute);
    }
    return std::make_unique<PoolPlay>(*learner_, *game, seed, compute);
  }

 private:
  std::unique_ptr<AgentFactory> learner_;
};

}  // namespace

std::unique_ptr<AgentFactory> with_pool_play(std::unique_ptr<AgentFactory> learner) {
  return std::make_unique<PoolPlayFactory>(std::move(learner));
}

}  // namespace hone
