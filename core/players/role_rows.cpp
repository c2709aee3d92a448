#include "core/players/role_rows.hpp"

#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/players/player_batch.hpp"

namespace hone {
namespace {

// Row `instance * players + i` is the role's player i in that instance, or in a symmetric game
// player i of the side that learns.
class RoleRows final : public VecEnv {
 public:
  RoleRows(std::shared_ptr<PlayerBatch> batch, const Roster& roster, int role, int players,
           const EnvSpec& spec, bool owns_batch)
      : batch_(std::move(batch)),
        roster_(roster),
        first_(roster.first_of(role)),
        players_(players),
        width_(spec.observation.size()),
        mask_size_(spec.masked ? spec.action.options() : 0),
        owns_batch_(owns_batch),
        sides_(batch_->size()) {
    const std::size_t rows = size();
    current_.obs.resize(rows * width_);
    current_.masks.resize(rows * mask_size_);
    current_.rewards.resize(rows);
    for (auto* flags :
         {&current_.terminated, &current_.truncated, &current_.absent, &current_.skipped}) {
      flags->resize(rows);
    }
    update(false);
    current_.final_obs = current_.obs;
    current_.final_masks = current_.masks;
    batch_->subscribe([this](bool has_stepped) { update(has_stepped); });
  }

  int size() const override { return batch_->size() * players_; }
  const VecStep& current() const override { return current_; }
  void set_progress(double fraction) override { batch_->set_progress(fraction); }

  const VecStep& step(std::span<const float> actions) override {
    const std::size_t width = actions.size() / size();
    for (int row = 0; row < size(); ++row) {
      std::ranges::copy(
          row_of(actions, row, width),
          roster_.action_of(player_in(row), batch_->actions_of(row / players_)).begin());
    }
    batch_->submit();
    return current_;
  }

  void archive(const Archive& archive) override {
    if (owns_batch_) {
      batch_->archive(archive);
    }
  }

 private:
  int player_in(int row) const {
    return first_ + sides_[row / players_] * players_ + row % players_;
  }

  template <class T>
  std::span<const T> joint_row(const std::vector<T>& rows, int instance) const {
    return row_of(rows, instance, rows.size() / batch_->size());
  }

  void update(bool has_stepped) {
    current_.episodes.clear();
    current_.final_infos.clear();
    if (has_stepped && owns_batch_) {
      batch_->report_episodes(current_);
    }
    for (int instance = 0; instance < batch_->size(); ++instance) {
      const int first = instance * players_;
      for (int row = first; row < first + players_; ++row) {
        if (has_stepped) {
          record(row);
        } else {
          current_.terminated[row] = 0;
          current_.truncated[row] = batch_->current().truncated[instance];
        }
      }
      sides_[instance] = batch_->side_of(instance);
      for (int row = first; row < first + players_; ++row) {
        show(row);
      }
    }
  }

  void record(int row) {
    const int instance = row / players_;
    const int player = player_in(row);
    const JointEnv::Outcome& outcome = batch_->instance(instance).outcome(player);
    current_.skipped[row] = outcome.acted ? 0 : 1;
    current_.rewards[row] = static_cast<float>(outcome.learning_reward);
    current_.terminated[row] = !outcome.acted || outcome.result.terminated ? 1 : 0;
    current_.truncated[row] = outcome.result.truncated ? 1 : 0;
    if (!current_.ended(row)) {
      return;
    }
    const VecStep& joint = batch_->current();
    const bool is_over = joint.ended(instance);
    const std::span<const float> obs = joint_row(is_over ? joint.final_obs : joint.obs, instance);
    write_obs(player, roster_.obs_of(player, outcome.acted ? obs : std::span(roster_.blank_obs)),
              obs, row_of(current_.final_obs, row, width_));
    if (outcome.result.truncated) {
      std::ranges::copy(
          roster_.mask_of(player, joint_row(is_over ? joint.final_masks : joint.masks, instance)),
          row_of(current_.final_masks, row, mask_size_).begin());
    }
  }

  void show(int row) {
    const int player = player_in(row);
    const JointEnv& env = batch_->instance(row / players_);
    const std::span<const float> obs = joint_row(batch_->current().obs, row / players_);
    const bool is_present = env.is_present(player);
    current_.absent[row] = is_present ? 0 : 1;
    write_obs(player, roster_.obs_of(player, is_present ? obs : std::span(roster_.blank_obs)), obs,
              row_of(current_.obs, row, width_));
    const std::span<std::uint8_t> mask = row_of(current_.masks, row, mask_size_);
    if (is_present) {
      std::ranges::copy(env.mask_of(player), mask.begin());
    } else {
      std::ranges::fill(mask, 1);
    }
  }

  // What a central critic reads is the end of the joint observation, or all of it.
  void write_obs(int player, std::span<const float> own, std::span<const float> joint,
                 std::span<float> row) const {
    std::ranges::copy(own, row.begin());
    if (row.size() > own.size()) {
      row[own.size()] = static_cast<float>(roster_.places[player].index);
      const std::span<float> state = row.subspan(own.size() + 1);
      std::ranges::copy(joint.last(state.size()), state.begin());
    }
  }

  std::shared_ptr<PlayerBatch> batch_;
  const Roster& roster_;
  int first_;
  int players_;
  std::size_t width_;
  std::size_t mask_size_;
  // It saves the batch, and reports the episodes of all roles.
  bool owns_batch_;
  // Of the episodes that `current_.obs` belongs to.
  std::vector<int> sides_;
  VecStep current_;
};

}  // namespace

int RoleFactory::rows_per_instance() const {
  const MultiAgentEnvSpec& spec = setup_->env.roster().spec;
  return spec.roles[role_].players / (spec.symmetric ? 2 : 1);
}

int RoleFactory::rows_in(int instances) const {
  constexpr std::int64_t most_rows = 1 << 20;
  const std::int64_t rows = std::int64_t{instances} * rows_per_instance();
  if (rows > most_rows) {
    throw InputError(concat("n_envs=", instances, " with ", rows_per_instance(),
                            " players of one role gives over ", with_commas(most_rows), " rows"));
  }
  return static_cast<int>(rows);
}

EnvSpec RoleFactory::spec_as_made() const {
  const Roster& roster = setup_->env.roster();
  EnvSpec spec = roster.role_spec(role_);
  if (with_state_) {
    const Space& state = roster.spec.state;
    spec.observation =
        Space::dict({{"own", spec.observation},
                     {"player", Space::discrete(roster.spec.roles[role_].players)},
                     {"state", state.size() > 0 ? state : roster.joint_spec(false).observation}});
  }
  return spec;
}

std::unique_ptr<Env> RoleFactory::make() const {
  throw InputError("an agent learns from several players through make_batch, and not make");
}

std::unique_ptr<VecEnv> RoleFactory::make_batch(const VecEnvOptions& options) const {
  const int players = rows_per_instance();
  const Roster& roster = setup_->env.roster();
  if (options.size % players != 0) {
    throw InputError(concat("each of the ", players, " players of the role ",
                            roster.spec.roles[role_].name, " is a row, and a batch of ",
                            options.size, " cannot hold them; ppo, a2c, dqn and sac can"));
  }
  const bool is_first = role_ == setup_->env.roles_that(MultiFactory::Duty::learns)[0];
  std::shared_ptr<PlayerBatch> batch = setup_->newest.lock();
  if (is_first) {
    VecEnvOptions instances = options;
    instances.size /= players;
    instances.first_index /= players;
    setup_->newest = batch = std::make_shared<PlayerBatch>(setup_, instances, with_state_);
  }
  return std::make_unique<RoleRows>(std::move(batch), roster, role_, players, spec(), is_first);
}

}  // namespace hone
