#include "core/local_vec_env.hpp"

#include <algorithm>
#include <hone/core/archive.hpp>
#include <hone/core/error.hpp>
#include <optional>

#include "core/finite.hpp"
#include "core/hash.hpp"
#include "core/ragged.hpp"
#include "core/rows.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "core/thread_pool.hpp"

namespace hone {
namespace {

// A checkpoint holds a running episode's actions up to this many steps. A longer one restarts.
constexpr int longest_replay = 100'000;

// A batch steps on threads only where one thread would need longer than this for it: below, handing
// the work over costs more than it saves.
constexpr double worth_sharing_seconds = 20e-6;
constexpr int steps_between_timings = 512;

class LocalVecEnv final : public VecEnv {
 public:
  LocalVecEnv(const EnvFactory& factory, const VecEnvOptions& options,
              std::unique_ptr<EnvGroup> group)
      : spec_(factory.spec()),
        options_(options),
        mask_size_(spec_.masked ? spec_.action.options() : 0),
        threads_(spec_.thread_safe && !group ? std::min(options.threads, options.size) : 1),
        group_(std::move(group)) {
    if (spec_.single_instance && (options.size > 1 || options.first_index > 0)) {
      throw InputError("this environment allows one instance only: set n_envs=1");
    }
    const std::size_t rows = options.size;
    current_.obs.resize(rows * spec_.observation.size());
    current_.final_obs.resize(current_.obs.size());
    current_.masks.resize(rows * mask_size_);
    current_.final_masks.resize(current_.masks.size());
    current_.rewards.resize(rows);
    current_.terminated.resize(rows);
    current_.truncated.resize(rows);
    current_.episodes.reserve(rows);
    slots_.resize(rows);
    const std::size_t usual_steps = std::min(spec_.max_episode_steps, 2000);
    for (int row = 0; row < options.size; ++row) {
      slots_[row].env = group_ ? group_->member(row) : factory.make();
      slots_[row].actions.reserve(usual_steps * spec_.action.size());
      start_episode(row);
    }
  }

  int size() const override { return options_.size; }
  const VecStep& current() const override { return current_; }

  const VecStep& step(std::span<const float> actions) override {
    const auto step_row = [&](int row, int /*thread*/) {
      step_one(row, row_of(actions, row, spec_.action.size()));
    };
    const auto step_in_turn = [&] {
      for (int row = 0; row < size(); ++row) {
        step_row(row, 0);
      }
    };
    if (group_) {
      step_group_ahead(actions);
    }
    if (threads_ > 1 && steps_++ % steps_between_timings < 2) {
      // Two slow steps in a row, so that one interruption does not pass for a slow environment.
      const Stopwatch watch;
      step_in_turn();
      const bool slow = watch.seconds() > worth_sharing_seconds;
      sharing_ = std::exchange(was_slow_, slow) && slow;
    } else if (sharing_) {
      (pool_ ? *pool_ : pool_.emplace(threads_)).for_each(size(), step_row);
    } else {
      step_in_turn();
    }
    current_.episodes.clear();
    for (int row = 0; row < size(); ++row) {
      if (current_.ended(row)) {
        current_.episodes.push_back(slots_[row].finished);
      }
    }
    return current_;
  }

  // A physics world cannot be saved exactly, so an episode is saved as its number and its actions,
  // and restored by playing them again.
  void archive(const Archive& archive) override {
    std::vector<std::uint64_t> episodes;
    std::vector<std::uint64_t> fingerprints;
    std::vector<std::vector<float>> actions;
    std::vector<std::vector<float>> notes;
    for (int row = 0; row < size(); ++row) {
      episodes.push_back(slots_[row].episode_number);
      fingerprints.push_back(fingerprint_of(row));
      actions.push_back(slots_[row].actions);
      notes.push_back(noted(row) != nullptr ? noted(row)->notes() : std::vector<float>());
    }
    archive.array<std::uint64_t>("episodes", episodes);
    archive.array<std::uint64_t>("fingerprints", fingerprints);
    archive_ragged(archive.part("actions"), actions);
    archive_ragged(archive.part("notes"), notes);
    if (!archive.is_loading()) {
      return;
    }
    int restarted = 0;
    for (int row = 0; row < size(); ++row) {
      slots_[row].episode_number = episodes[row];
      if (noted(row) != nullptr) {
        noted(row)->expect(notes[row]);
      }
      const bool restored = replay(row, actions[row], fingerprints[row]);
      current_.terminated[row] = 0;
      current_.truncated[row] = restored ? 0 : 1;
      if (!restored) {
        ++slots_[row].episode_number;
        start_episode(row);
        ++restarted;
      }
    }
    if (restarted > 0) {
      warn(concat(restarted,
                  " running episodes could not be replayed and start anew, so this "
                  "resume is not exact"));
    }
  }

 private:
  struct alignas(64) Slot {
    std::unique_ptr<Env> env;
    std::uint64_t episode_number = 0;
    Episode running;
    Episode finished;
    std::vector<float> actions;  // of the running episode
  };

  NotedEnv* noted(int row) { return dynamic_cast<NotedEnv*>(slots_[row].env.get()); }
  std::span<float> obs_of(int row) { return row_of(current_.obs, row, spec_.observation.size()); }

  std::uint64_t seed_of(int row, std::uint64_t episode) const {
    return derive_seed(options_.seed,
                       {Purpose::training, static_cast<std::uint64_t>(options_.rank),
                        static_cast<std::uint64_t>(options_.first_index + row), episode});
  }

  bool is_last_step(int row) const {
    return slots_[row].running.length + 1 == spec_.max_episode_steps;
  }

  void step_group_ahead(std::span<const float> actions) {
    sequels_.clear();
    for (int row = 0; row < size(); ++row) {
      sequels_.push_back({seed_of(row, slots_[row].episode_number + 1), is_last_step(row)});
    }
    group_->step_ahead(actions, sequels_);
  }

  void start_episode(int row) {
    Slot& slot = slots_[row];
    slot.running = {};
    slot.actions.clear();
    slot.env->reset(seed_of(row, slot.episode_number), obs_of(row));
    check_finite(row, 0);
    read_mask(row, current_.masks);
  }

  void step_one(int row, std::span<const float> action) {
    Slot& slot = slots_[row];
    if (slot.running.length < longest_replay) {
      slot.actions.insert(slot.actions.end(), action.begin(), action.end());
    }
    const StepResult result =
        slot.env->step(Action(action), obs_of(row)).limited(is_last_step(row));
    slot.running = {slot.running.total_reward + result.reward, slot.running.length + 1};
    current_.rewards[row] = static_cast<float>(result.reward);
    current_.terminated[row] = result.terminated ? 1 : 0;
    current_.truncated[row] = result.truncated ? 1 : 0;
    check_finite(row, current_.rewards[row]);
    if (!result.terminated) {
      read_mask(row, result.truncated ? current_.final_masks : current_.masks);
    }
    if (current_.ended(row)) {
      std::ranges::copy(obs_of(row),
                        row_of(current_.final_obs, row, spec_.observation.size()).begin());
      slot.finished = slot.running;
      ++slot.episode_number;
      start_episode(row);
    }
  }

  void read_mask(int row, std::vector<std::uint8_t>& masks) {
    if (spec_.masked) {
      slots_[row].env->legal_actions(row_of(masks, row, mask_size_));
    }
  }

  void check_finite(int row, float reward) {
    if (!std::isfinite(reward) || !all_finite(obs_of(row))) {
      throw NumericError(concat("environment ", options_.first_index + row, " gave ",
                                std::isfinite(reward) ? "an observation" : "a reward",
                                " that is NaN or infinite, at step ", slots_[row].running.length,
                                " of its episode"));
    }
  }

  std::uint64_t fingerprint_of(int row) {
    const Episode& running = slots_[row].running;
    const std::array parts{as_chars(obs_of(row)), as_chars(std::span(&running.total_reward, 1)),
                           as_chars(std::span(&running.length, 1))};
    return hash_bytes(parts);
  }

  bool is_legal(int row, std::span<const float> action) const {
    std::size_t first = static_cast<std::size_t>(row) * mask_size_;
    for (std::size_t choice = 0; spec_.masked && choice < action.size(); ++choice) {
      if (current_.masks[first + static_cast<std::size_t>(action[choice])] == 0) {
        return false;
      }
      first += spec_.action.counts()[choice];
    }
    return true;
  }

  bool replay(int row, std::span<const float> actions, std::uint64_t fingerprint) {
    if (!spec_.deterministic || actions.size() / spec_.action.size() > longest_replay) {
      return false;
    }
    start_episode(row);
    const std::size_t width = spec_.action.size();
    for (std::size_t step = 0; step < actions.size() / width; ++step) {
      const std::span<const float> action = row_of(actions, step, width);
      if (!spec_.action.contains(action) || !is_legal(row, action)) {
        return false;
      }
      step_one(row, action);
      if (current_.ended(row)) {
        return false;
      }
    }
    return fingerprint_of(row) == fingerprint;
  }

  EnvSpec spec_;
  VecEnvOptions options_;
  int mask_size_;
  int threads_;
  std::unique_ptr<EnvGroup> group_;
  std::vector<EnvGroup::Sequel> sequels_;
  std::vector<Slot> slots_;
  VecStep current_;
  std::int64_t steps_ = 0;
  bool was_slow_ = false;
  bool sharing_ = false;
  std::optional<ThreadPool> pool_;
};

}  // namespace

std::unique_ptr<VecEnv> make_local_vec_env(const EnvFactory& factory, const VecEnvOptions& options,
                                           std::unique_ptr<EnvGroup> group) {
  return std::make_unique<LocalVecEnv>(factory, options, std::move(group));
}

}  // namespace hone
