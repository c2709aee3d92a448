#include "envs/gym/gym_env.hpp"

#include <cstring>
#include <hone/core/error.hpp>
#include <hone/core/scene.hpp>

#include "core/hash.hpp"
#include "core/json.hpp"
#include "core/local_vec_env.hpp"
#include "core/text.hpp"
#include "envs/gym/gym_worker.hpp"

namespace hone {
namespace {

template <class T>
T take_value(GymWorker& worker) {
  T value{};
  const std::string_view bytes = worker.take(sizeof(T));
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

Space gym_space(const nlohmann::json& entry) {
  const std::string kind = entry.at("kind");
  if (kind == "discrete") {
    return Space::discrete(entry.at("counts").at(0));
  }
  if (kind == "multi_discrete") {
    return Space::multi_discrete(entry.at("counts"));
  }
  if (kind == "bytes") {
    return Space::bytes(entry.at("shape"));
  }
  const auto bounds = [&](const char* side, float open) {
    std::vector<float> values;
    for (const nlohmann::json& value : entry.at(side)) {
      values.push_back(value.is_null() ? open : value.get<float>());
    }
    return values;
  };
  return Space::box(bounds("low", -INFINITY), bounds("high", INFINITY), entry.at("shape"));
}

struct GymTask {
  EnvSpec spec;
  // Where Python finds masks.
  std::string mask_source;
  bool draws = false;

  explicit GymTask(const nlohmann::json& entry)
      : spec{.observation = gym_space(entry.at("observation")),
             .action = gym_space(entry.at("action")),
             .max_episode_steps = entry.at("max_episode_steps"),
             .deterministic = entry.at("deterministic"),
             .frames_per_second = entry.at("frames_per_second")},
        mask_source(entry.at("mask")),
        draws(entry.at("draws")) {
    spec.masked = !mask_source.empty();
    if (const nlohmann::json& threshold = entry.at("reward_threshold"); !threshold.is_null()) {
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
    take_record(GymRequest::reset, as_chars(std::span(&seed, 1)), obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    return take_record(GymRequest::step, as_chars(action.values()), obs);
  }

  void legal_actions(std::span<std::uint8_t> mask) const override {
    std::ranges::copy(mask_, mask.begin());
  }

  void draw(Scene& scene) const override {
    if (!task_->draws) {
      return;
    }
    worker_->ask(GymRequest::draw);
    const auto [height, width] = take_value<std::array<std::int32_t, 2>>(*worker_);
    scene.view = {0, 0, static_cast<double>(width), static_cast<double>(height)};
    Image image{scene.view, width, height};
    while (!worker_->unread().empty()) {
      const auto [red, green, blue] = take_value<std::array<std::uint8_t, 3>>(*worker_);
      image.pixels.push_back({red, green, blue});
    }
    scene.add(std::move(image));
  }

 private:
  StepResult take_record(GymRequest request, std::string_view argument, std::span<float> obs) {
    if (worker_->unread().empty()) {
      worker_->ask(request, as_chars(std::span(&index_, 1)), argument);
    }
    const StepResult result{take_value<double>(*worker_), take_value<bool>(*worker_),
                            take_value<bool>(*worker_)};
    if (task_->spec.observation.kind() == Space::Kind::bytes) {
      std::ranges::transform(worker_->take(obs.size()), obs.begin(),
                             [](char byte) { return static_cast<std::uint8_t>(byte); });
    } else {
      std::memcpy(obs.data(), worker_->take(obs.size_bytes()).data(), obs.size_bytes());
    }
    if (task_->spec.masked && !result.terminated) {
      mask_ = worker_->take(task_->spec.action.options());
    }
    return result;
  }

  std::shared_ptr<const GymTask> task_;
  std::shared_ptr<GymWorker> worker_;
  std::uint64_t index_;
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

  void step_ahead(std::span<const float> actions, std::span<const Sequel> sequels) override {
    const std::size_t width = task_->spec.action.size();
    for (const auto& [worker, first, count] : shares_) {
      words_.clear();
      for (const Sequel& sequel : sequels.subspan(first, count)) {
        words_.insert(words_.end(), {sequel.seed, sequel.out_of_time ? 1U : 0U});
      }
      worker->send(GymRequest::step_all, as_chars(std::span(words_)),
                   as_chars(actions.subspan(first * width, count * width)));
    }
    for (const Share& share : shares_) {
      share.worker->receive();
    }
  }

 private:
  std::shared_ptr<const GymTask> task_;
  std::vector<Share> shares_;
  std::vector<std::uint64_t> words_;
};

class GymFactory final : public EnvFactory {
 public:
  explicit GymFactory(std::string id) : id_(std::move(id)) {}

  std::unique_ptr<Env> make() const override { return make_one(false); }
  std::unique_ptr<Env> make_for_drawing() const override { return make_one(true); }

  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override {
    spec();  // now, while its worker is free to be used again
    const std::shared_ptr<const GymTask> known = task();
    const int workers = std::clamp(options.threads, 1, options.size);
    std::vector<GymGroup::Share> shares;
    for (int i = 0, first = 0; i < workers; ++i) {
      const int count = (options.size - first) / (workers - i);
      shares.push_back({start_making(*known, count, false), first, count});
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
    settings.add("worker_timeout", timeout_, "Seconds that Python gets to start, or for any answer")
        .above(0)
        .at_most(1e6);
    settings.accept_others(arguments_);
  }

  Json order() const { return {{"id", id_}, {"arguments", arguments_}}; }
  std::shared_ptr<GymWorker> lend() const { return pool_->lend(concat(gym_prefix, id_), timeout_); }

  std::shared_ptr<const GymTask> task() const {
    const std::scoped_lock lock(mutex_);
    if (!task_) {
      const std::shared_ptr<GymWorker> worker = lend();
      worker->ask(GymRequest::describe, json_text(order()));
      task_ = std::make_shared<GymTask>(parse_json(worker->unread()));
    }
    return task_;
  }

  std::unique_ptr<Env> make_one(bool drawn) const {
    const std::shared_ptr<const GymTask> known = task();
    std::shared_ptr<GymWorker> worker = start_making(*known, 1, drawn && known->draws);
    worker->receive();
    return std::make_unique<GymEnv>(known, std::move(worker), 0);
  }

  std::shared_ptr<GymWorker> start_making(const GymTask& task, int count, bool draws) const {
    Json request = order();
    request.update({{"count", count}, {"draws", draws}, {"mask", task.mask_source}});
    std::shared_ptr<GymWorker> worker = lend();
    worker->send(GymRequest::make, json_text(request));
    return worker;
  }

  std::string id_;
  double timeout_ = 120;
  std::map<std::string, std::string> arguments_;
  std::shared_ptr<GymWorkerPool> pool_ = std::make_shared<GymWorkerPool>();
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
  return std::make_unique<GymFactory>(std::move(id));
}

}  // namespace hone
