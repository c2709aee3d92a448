#include "envs/gym/gym_env.hpp"

#include <bit>
#include <hone/core/error.hpp>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/env/goals.hpp"
#include "core/env/local_vec_env.hpp"
#include "core/io/json.hpp"
#include "envs/gym/bridge_options.hpp"
#include "envs/gym/gym_worker.hpp"

namespace hone {
namespace {

void ask_about_goals(GymWorker& worker, std::span<const float> achieved,
                     std::span<const float> desired, std::span<LearningSignal> signals) {
  worker.ask(GymRequest::goals, as_chars(achieved), as_chars(desired));
  for (LearningSignal& signal : signals) {
    signal = {worker.take_value<double>(), worker.take_value<bool>()};
  }
}

struct GymOptions {
  int max_episode_steps = 0;
  int bridge_version = 2;
  BridgeOptions bridge;

  void declare(Settings& settings) {
    settings.add("max_episode_steps", max_episode_steps, "Time limit; 0 keeps the task's own")
        .at_least(0);
    settings
        .add("bridge_version", bridge_version,
             "1 keeps the time limit and the flattened observations of release 0.1, for its runs")
        .between(1, 2);
    bridge.declare(settings);
  }
};

struct GymTask {
  EnvSpec spec;
  std::vector<Space::Part> observed = spec.observation.leaves();
  // Where Python finds masks.
  std::string mask_source;
  bool draws = false;

  GymTask(const SortedJson& entry, const GymOptions& options)
      : spec{.observation = gym_space(entry.at("observation")),
             .action = gym_space(entry.at("action")),
             .max_episode_steps = entry.at("max_episode_steps"),
             .deterministic = entry.at("deterministic"),
             .frames_per_second = entry.at("frames_per_second")},
        mask_source(entry.at("mask")),
        draws(entry.at("draws")) {
    spec.masked = !mask_source.empty();
    spec.single_instance = options.bridge.single_instance;
    spec.truncates_itself = options.bridge_version > 1;
    spec.has_goals = entry.at("computes_rewards").get<bool>() && has_goal_parts(spec.observation);
    spec.notes = gym_notes(entry, "The agent");
    if (const SortedJson& threshold = entry.at("reward_threshold"); !threshold.is_null()) {
      spec.reward_threshold = threshold.get<double>();
    }
  }
};

// One of a worker's environments. In a batch, its records are waiting by the time that it is asked.
class GymEnv final : public Env {
 public:
  GymEnv(std::shared_ptr<const GymTask> task, std::shared_ptr<GymWorker> worker, int index)
      : task_(std::move(task)), worker_(std::move(worker)), index_(index) {}

  EnvSpec spec() const override { return task_->spec; }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    const std::array words{seed, std::bit_cast<std::uint64_t>(progress_)};
    take_record(GymRequest::reset, as_chars(std::span<const std::uint64_t>(words)), obs);
  }

  void set_progress(double fraction) override { progress_ = fraction; }

  StepResult step(Action action, std::span<float> obs) override {
    return take_record(GymRequest::step, as_chars(action.values()), obs);
  }

  void legal_actions(std::span<std::uint8_t> mask) const override {
    std::ranges::copy(mask_, mask.begin());
  }

  void write_step_info(StepInfo& info) const override {
    if (worker_->unread().empty()) {
      worker_->ask(GymRequest::info);
    }
    worker_->take_info(info);
  }

  LearningSignal learning_signal(double /*reward*/) const override { return signal_; }

  LearningSignal goal_signal(std::span<const float> achieved,
                             std::span<const float> desired) const override {
    LearningSignal signal;
    ask_about_goals(*worker_, achieved, desired, {&signal, 1});
    return signal;
  }

  void draw(Scene& scene) const override {
    if (!task_->draws) {
      return;
    }
    worker_->ask(GymRequest::draw);
    worker_->take_frame(scene);
  }

 private:
  StepResult take_record(GymRequest request, std::string_view argument, std::span<float> obs) {
    if (worker_->unread().empty()) {
      worker_->ask(request, as_chars(std::span(&index_, 1)), argument);
    }
    const StepResult result{worker_->take_value<double>(), worker_->take_value<bool>(),
                            worker_->take_value<bool>()};
    signal_ = {worker_->take_value<double>(), worker_->take_value<bool>()};
    worker_->take_observation(task_->observed, obs);
    if (task_->spec.masked && !result.terminated) {
      mask_ = worker_->take(task_->spec.action.options());
    }
    return result;
  }

  std::shared_ptr<const GymTask> task_;
  std::shared_ptr<GymWorker> worker_;
  std::uint64_t index_;
  double progress_ = 1;
  LearningSignal signal_;
  std::string mask_;
};

// Each worker has a run of neighbouring rows.
class GymGroup final : public EnvGroup {
 public:
  struct Share {
    std::shared_ptr<GymWorker> worker;
    int first = 0;
    int count = 0;
  };

  GymGroup(std::shared_ptr<const GymTask> task, std::vector<Share> shares)
      : task_(std::move(task)), shares_(std::move(shares)) {}

  std::unique_ptr<Env> member(int row) override {
    const Share& share = *std::prev(std::ranges::upper_bound(shares_, row, {}, &Share::first));
    return std::make_unique<GymEnv>(task_, share.worker, row - share.first);
  }

  void step_ahead(std::span<const float> actions, std::span<const NextEpisode> next_episodes,
                  double progress) override {
    const std::size_t width = task_->spec.action.size();
    for (const auto& [worker, first, count] : shares_) {
      words_.assign(1, std::bit_cast<std::uint64_t>(progress));
      for (const NextEpisode& next : next_episodes.subspan(first, count)) {
        words_.insert(words_.end(), {next.seed, next.out_of_time ? 1U : 0U});
      }
      worker->send(GymRequest::step_all, as_chars(std::span(words_)),
                   as_chars(actions.subspan(first * width, count * width)));
    }
    for (const Share& share : shares_) {
      share.worker->receive();
    }
  }

  void goal_signals(std::span<const float> achieved, std::span<const float> desired,
                    std::span<LearningSignal> signals) override {
    ask_about_goals(*shares_[0].worker, achieved, desired, signals);
  }

 private:
  std::shared_ptr<const GymTask> task_;
  std::vector<Share> shares_;
  std::vector<std::uint64_t> words_;
};

class GymFactory final : public EnvFactory, public ProcessPerInstance {
 public:
  GymFactory(std::string id, std::string name) : id_(std::move(id)), name_(std::move(name)) {}

  std::unique_ptr<Env> make() const override { return make_one(false); }
  std::unique_ptr<Env> make_for_drawing() const override { return make_one(true); }

  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override {
    spec();  // now, while its worker is free to be used again
    const std::shared_ptr<const GymTask> known = task();
    require_instances(known->spec, options);
    const bool leads = options.rank == 0 && options.first_index == 0;
    std::vector<GymGroup::Share> shares;
    for (int first = 0; const int count : options_.bridge.shares(options.size, options.threads)) {
      shares.push_back(
          {start_making(*known,
                        {{"count", count}, {"draws", false}, {"leads_batch", leads && first == 0}}),
           first, count});
      first += count;
    }
    for (const GymGroup::Share& share : shares) {
      share.worker->receive();
    }
    return make_local_vec_env(*this, options, std::make_unique<GymGroup>(known, std::move(shares)));
  }

 private:
  void declare_options(Settings& settings) override {
    task_.reset();
    options_.declare(settings);
  }
  // It goes to gymnasium.make, which puts the limit inside the registered wrappers.
  bool takes_time_limit() const override { return false; }

  Json order() const {
    Json order = options_.bridge.order(id_);
    order["max_episode_steps"] = options_.max_episode_steps;
    order["version"] = options_.bridge_version;
    return order;
  }
  std::shared_ptr<GymWorker> lend() const {
    return pool_->lend(name_, options_.bridge.worker_timeout);
  }

  std::shared_ptr<const GymTask> task() const {
    const std::scoped_lock lock(mutex_);
    if (!task_) {
      const std::shared_ptr<GymWorker> worker = lend();
      worker->ask(GymRequest::describe, json_text(order()));
      task_ = std::make_shared<GymTask>(parse_json(worker->unread()), options_);
    }
    return task_;
  }

  std::unique_ptr<Env> make_one(bool drawn) const {
    const std::shared_ptr<const GymTask> known = task();
    std::shared_ptr<GymWorker> worker = start_making(
        *known, {{"count", 1}, {"draws", drawn && known->draws}, {"leads_batch", false}});
    worker->receive();
    return std::make_unique<GymEnv>(known, std::move(worker), 0);
  }

  std::shared_ptr<GymWorker> start_making(const GymTask& task, Json request) const {
    request.update(order());
    request["mask"] = task.mask_source;
    std::shared_ptr<GymWorker> worker = lend();
    worker->send(GymRequest::make, json_text(request));
    return worker;
  }

  std::string id_;
  std::string name_;
  GymOptions options_;
  std::shared_ptr<GymWorkerPool> pool_ = std::make_shared<GymWorkerPool>("hone_server");
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const GymTask> task_;
};

}  // namespace

std::optional<std::string> gym_id_in(std::string_view name) {
  return lower_case(name).starts_with(gym_prefix)
             ? std::optional(std::string(name.substr(gym_prefix.size())))
             : std::nullopt;
}

std::unique_ptr<EnvFactory> gym_env(std::string id) {
  std::string name = concat(gym_prefix, id);
  return gym_env(std::move(id), std::move(name));
}

std::unique_ptr<EnvFactory> gym_env(std::string id, std::string name) {
  return std::make_unique<GymFactory>(std::move(id), std::move(name));
}

}  // namespace hone
