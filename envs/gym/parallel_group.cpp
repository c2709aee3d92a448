#include "envs/gym/parallel_group.hpp"

#include <algorithm>
#include <bit>

#include "core/base/hash.hpp"
#include "core/base/rows.hpp"
#include "core/base/text.hpp"

namespace hone {
namespace {

// An instance after a reset or a step. It waits here while others use the link.
struct ParallelSnapshot {
  struct Player {
    int role = 0;
    bool has_record = false;
    bool present = false;
    StepResult result;
    double learning_reward = 0;
    std::vector<float> obs;
    std::string mask;
  };

  void write(std::span<PlayerState> states) const {
    for (auto next = states.begin(); const Player& player : players) {
      next->present = player.has_record && player.present;
      if (player.has_record) {
        next->result = player.result;
        next->learning_reward = player.learning_reward;
        std::ranges::copy(player.obs, next->obs.begin());
        std::ranges::copy(player.mask, next->mask.begin());
      }
      ++next;
    }
  }

  std::vector<Player> players;
  // Empty until it is asked for.
  std::vector<float> state;
  std::optional<StepInfo> info;
};

class ParallelGroup {
 public:
  ParallelGroup(std::shared_ptr<const ParallelTask> task, std::shared_ptr<GymLink> link, int count)
      : task_(std::move(task)), link_(std::move(link)), has_begun_(count) {
    ParallelSnapshot blank;
    for (const RoleSpec& role : task_->spec.roles) {
      blank.players.insert(blank.players.end(), role.players,
                           {.role = static_cast<int>(leaves_.size()),
                            .obs = std::vector<float>(role.observation.size())});
      leaves_.push_back(role.observation.leaves());
      width_ += static_cast<std::size_t>(role.players) * role.action.size();
    }
    snapshots_.assign(count, blank);
    actions_.resize(count * width_);
  }

  const MultiAgentEnvSpec& spec() const { return task_->spec; }

  const ParallelSnapshot& reset(std::uint64_t index, std::uint64_t seed, double progress) {
    const std::array words{index, seed, std::bit_cast<std::uint64_t>(progress)};
    link_->ask(GymRequest::reset, as_chars(std::span<const std::uint64_t>(words)));
    return take_snapshot(snapshots_[index]);
  }

  void begin_step(std::uint64_t index, std::span<const PlayerState> players) {
    store_actions(index, players);
    has_begun_[index] = true;
    if (++begun_ == snapshots_.size()) {
      send_step(0, actions_);
    }
  }

  const ParallelSnapshot& step(std::uint64_t index, std::span<const PlayerState> players) {
    if (begun_ == snapshots_.size()) {
      begun_ = 0;
      link_->receive();
      for (ParallelSnapshot& snapshot : snapshots_) {
        take_snapshot(snapshot);
      }
    }
    if (has_begun_[index]) {
      has_begun_[index] = false;
      return snapshots_[index];
    }
    store_actions(index, players);
    send_step(index, row_of(actions_, index, width_));
    link_->receive();
    return take_snapshot(snapshots_[index]);
  }

  const StepInfo& info(std::uint64_t index) {
    std::optional<StepInfo>& info = snapshots_[index].info;
    if (!info) {
      link_->ask(GymRequest::info, as_chars(std::span(&index, 1)));
      link_->take_info(info.emplace());
    }
    return *info;
  }

  std::span<const float> state(std::uint64_t index) {
    if (snapshots_[index].state.empty()) {
      link_->ask(GymRequest::state, as_chars(std::span(&index, 1)));
      state_leaves_ = spec().state.leaves();
      take_state(snapshots_[index]);
    }
    return snapshots_[index].state;
  }

  void draw(Scene& scene) {
    if (task_->draws) {
      link_->ask(GymRequest::draw);
      link_->take_frame(scene);
    }
  }

 private:
  // Python knows who is absent, and ignores what is left of their actions.
  void store_actions(std::uint64_t index, std::span<const PlayerState> players) {
    auto next = row_of(actions_, index, width_).begin();
    for (std::size_t number = 0; number < players.size(); ++number) {
      if (players[number].present) {
        std::ranges::copy(players[number].action().values(), next);
      }
      next += spec().roles[snapshots_[index].players[number].role].action.size();
    }
  }

  void send_step(std::uint64_t first, std::span<const float> actions) {
    link_->send(GymRequest::step, as_chars(std::span(&first, 1)), as_chars(actions));
  }

  const ParallelSnapshot& take_snapshot(ParallelSnapshot& snapshot) {
    GymLink& link = *link_;
    for (ParallelSnapshot::Player& player : snapshot.players) {
      player.has_record = link.take_value<bool>();
      if (!player.has_record) {
        continue;
      }
      player.result = {link.take_value<double>(), link.take_value<bool>(), link.take_value<bool>()};
      player.learning_reward = link.take_value<double>();
      player.present = link.take_value<bool>();
      link.take_observation(leaves_[player.role], player.obs);
      if (const RoleSpec& role = spec().roles[player.role]; role.masked) {
        player.mask = link.take(role.action.options());
      }
    }
    if (!state_leaves_.empty()) {
      take_state(snapshot);
    }
    snapshot.info.reset();
    return snapshot;
  }

  void take_state(ParallelSnapshot& snapshot) {
    snapshot.state.resize(spec().state.size());
    link_->take_observation(state_leaves_, snapshot.state);
  }

  std::shared_ptr<const ParallelTask> task_;
  std::shared_ptr<GymLink> link_;
  // Of each role's observation.
  std::vector<std::vector<Space::Part>> leaves_;
  // Empty until a state is asked for.
  std::vector<Space::Part> state_leaves_;
  std::vector<ParallelSnapshot> snapshots_;
  // Of one instance's actions.
  std::size_t width_ = 0;
  std::vector<float> actions_;
  std::vector<bool> has_begun_;
  // The instances that have begun a step whose reply has not been read.
  std::size_t begun_ = 0;
};

class ParallelEnv final : public MultiAgentEnv {
 public:
  ParallelEnv(std::shared_ptr<ParallelGroup> group, int index)
      : group_(std::move(group)), index_(index) {}

  MultiAgentEnvSpec spec() const override { return group_->spec(); }
  void set_progress(double fraction) override { progress_ = fraction; }

  void reset(std::uint64_t seed, std::span<PlayerState> players) override {
    group_->reset(index_, seed, progress_).write(players);
  }
  void begin_step(std::span<const PlayerState> players) override {
    group_->begin_step(index_, players);
  }
  void step(std::span<PlayerState> players) override {
    group_->step(index_, players).write(players);
  }

  void write_state(std::span<float> state) const override {
    std::ranges::copy(group_->state(index_), state.begin());
  }
  void write_step_info(StepInfo& info) const override {
    for (const StepInfo::Entry& entry : group_->info(index_).entries()) {
      info.set(entry.name, entry.value);
    }
  }
  void draw(Scene& scene) const override { group_->draw(scene); }

 private:
  std::shared_ptr<ParallelGroup> group_;
  int index_;
  double progress_ = 1;
};

}  // namespace

ParallelTask::ParallelTask(const SortedJson& entry)
    : spec{.thread_safe = false, .frames_per_second = entry.at("frames_per_second")},
      draws(entry.at("draws")) {
  for (const SortedJson& role : entry.at("roles")) {
    mask_sources.push_back(role.at("mask"));
    spec.roles.push_back({.name = role.at("name"),
                          .players = static_cast<int>(role.at("players").size()),
                          .observation = gym_space(role.at("observation")),
                          .action = gym_space(role.at("action")),
                          .masked = !mask_sources.back().empty(),
                          .player_names = role.at("players")});
    std::ranges::move(gym_notes(role, "The role " + spec.roles.back().name),
                      std::back_inserter(spec.notes));
  }
  if (entry.contains("state")) {
    spec.state = gym_space(entry.at("state"));
  }
  if (entry.contains("state_problem")) {
    spec.notes.push_back(concat(
        "warning: a central critic would read all players' observations, since state() fails: ",
        entry.at("state_problem").get<std::string>()));
  }
}

std::vector<std::unique_ptr<MultiAgentEnv>> parallel_group(std::shared_ptr<const ParallelTask> task,
                                                           std::shared_ptr<GymLink> link,
                                                           int count) {
  const auto group = std::make_shared<ParallelGroup>(std::move(task), std::move(link), count);
  std::vector<std::unique_ptr<MultiAgentEnv>> members(count);
  for (int index = 0; index < count; ++index) {
    members[index] = std::make_unique<ParallelEnv>(group, index);
  }
  return members;
}

}  // namespace hone
