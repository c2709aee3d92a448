#include "python/native/exchange.hpp"

#include <hone/core/archive.hpp>
#include <hone/core/error.hpp>

#include "core/base/finite.hpp"
#include "core/base/text.hpp"
#include "core/env/forwarding_vec_env.hpp"
#include "core/env/local_vec_env.hpp"
#include "envs/gym/gym_link.hpp"
#include "envs/gym/pettingzoo.hpp"

namespace hone {
namespace {

// A collector forgets the frames and the recurrent state of a row that comes back truncated.
void mark_restarted(VecStep& step) {
  std::ranges::fill(step.terminated, 0);
  std::ranges::fill(step.truncated, 1);
}

// It has a task's spec, and no more.
class Outline final : public Env {
 public:
  explicit Outline(EnvSpec spec) : spec_(std::move(spec)) {}

  EnvSpec spec() const override { return spec_; }
  void reset(std::uint64_t /*seed*/, std::span<float> /*obs*/) override { refuse(); }
  StepResult step(Action /*action*/, std::span<float> /*obs*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw std::logic_error("only the batches of this task can be stepped");
  }

  EnvSpec spec_;
};

class HostedBatch final : public VecEnv {
 public:
  explicit HostedBatch(std::shared_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}

  int size() const override { return static_cast<int>(exchange_->step.rewards.size()); }
  const VecStep& current() const override { return exchange_->step; }

  const VecStep& step(std::span<const float> actions) override {
    std::ranges::copy(actions, exchange_->actions.begin());
    exchange_->thread.yield(LearningEvent::step);
    return current();
  }

  void archive(const Archive& archive) override {
    if (archive.is_loading()) {
      mark_restarted(exchange_->step);
    } else {
      int mark = 1;
      archive.value(std::string(unsaved_episodes_key), mark);
    }
  }

  void goal_signals(std::span<const float> achieved, std::span<const float> desired,
                    std::span<LearningSignal> signals) override {
    exchange_->achieved = achieved;
    exchange_->desired = desired;
    exchange_->signals = signals;
    exchange_->thread.yield(LearningEvent::goals);
  }

 private:
  std::shared_ptr<Exchange> exchange_;
};

class HostedFactory final : public EnvFactory {
 public:
  HostedFactory(EnvSpec spec, std::shared_ptr<Exchange> exchange)
      : spec_(std::move(spec)), exchange_(std::move(exchange)) {}

  std::unique_ptr<Env> make() const override { return std::make_unique<Outline>(spec_); }

  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override {
    if (exchange_->batches++ > 0 || options.size != std::ssize(exchange_->step.rewards)) {
      throw InputError(concat("it cannot use one batch of ", exchange_->step.rewards.size(),
                              " environment objects; give it the id of a native task"));
    }
    return std::make_unique<HostedBatch>(exchange_);
  }

 private:
  // They say how the Gymnasium bridge would make the task, for the commands that open a saved
  // model.
  void declare_options(Settings& settings) override { settings.accept_others(options_); }
  bool takes_time_limit() const override { return false; }

  EnvSpec spec_;
  std::shared_ptr<Exchange> exchange_;
  std::map<std::string, std::string> options_;
};

// The agent's thread hands each request over. Python's own thread, on which the agent is made and
// restored, answers it at once.
class HostedLink final : public GymLink {
 public:
  HostedLink(std::string name, std::shared_ptr<Exchange> exchange)
      : GymLink(std::move(name)), exchange_(std::move(exchange)) {}

 private:
  void write_request(GymRequest request, std::string_view first, std::string_view second) override {
    event_ = request == GymRequest::step ? LearningEvent::step : LearningEvent::request;
    exchange_->request.assign(1, static_cast<char>(request)).append(first).append(second);
  }

  std::string_view read_reply() override {
    if (exchange_->thread.is_tasks_turn()) {
      exchange_->thread.yield(event_);
    } else {
      exchange_->answer();
    }
    return exchange_->reply;
  }

  std::shared_ptr<Exchange> exchange_;
  LearningEvent event_ = LearningEvent::request;
};

class ObservedBatch final : public ForwardingVecEnv {
 public:
  ObservedBatch(std::unique_ptr<VecEnv> envs, std::shared_ptr<Exchange> exchange)
      : ForwardingVecEnv(std::move(envs)), exchange_(std::move(exchange)) {}

  const VecStep& current() const override {
    return restarted_ ? *restarted_ : ForwardingVecEnv::current();
  }

  const VecStep& step(std::span<const float> actions) override {
    const VecStep& result = ForwardingVecEnv::step(actions);
    restarted_.reset();
    // Several batches step on threads of their own, and can be stopped only between rounds.
    if (exchange_->batches > 1) {
      return result;
    }
    if (exchange_->reports_steps) {
      exchange_->step = result;
      exchange_->actions.assign(actions.begin(), actions.end());
      exchange_->thread.yield(LearningEvent::stepped);
    } else {
      exchange_->thread.pause_if_asked();
    }
    return result;
  }

  void archive(const Archive& archive) override {
    if (archive.is_loading() && exchange_->starts_anew) {
      mark_restarted(restarted_.emplace(ForwardingVecEnv::current()));
    } else {
      ForwardingVecEnv::archive(archive);
    }
  }

 private:
  std::shared_ptr<Exchange> exchange_;
  std::optional<VecStep> restarted_;
};

class ObservedFactory final : public EnvFactory {
 public:
  ObservedFactory(std::unique_ptr<EnvFactory> env, std::shared_ptr<Exchange> exchange)
      : env_(std::move(env)), exchange_(std::move(exchange)) {}

  std::unique_ptr<Env> make() const override { return std::make_unique<Outline>(env_->spec()); }

  std::unique_ptr<VecEnv> make_batch(const VecEnvOptions& options) const override {
    ++exchange_->batches;
    return std::make_unique<ObservedBatch>(env_->make_batch(options), exchange_);
  }

 private:
  void declare_options(Settings& settings) override { env_->declare(settings); }
  bool takes_time_limit() const override { return false; }

  std::unique_ptr<EnvFactory> env_;
  std::shared_ptr<Exchange> exchange_;
};

}  // namespace

void Exchange::make_room(const EnvSpec& spec, std::size_t rows) {
  step.obs.resize(rows * spec.observation.size());
  step.final_obs.resize(step.obs.size());
  step.masks.resize(spec.masked ? rows * spec.action.options() : 0, 1);
  step.final_masks = step.masks;
  step.rewards.resize(rows);
  step.terminated.resize(rows);
  step.truncated.resize(rows);
  actions.resize(rows * spec.action.size());
  infos.resize(rows);
}

void Exchange::finish_step(const std::vector<EndedEpisode>& episodes) {
  if (!all_finite(step.obs) || !all_finite(step.rewards) ||
      (!episodes.empty() && !all_finite(step.final_obs))) {
    throw NumericError(concat("an environment gave ",
                              all_finite(step.rewards) ? "an observation" : "a reward",
                              " that is NaN or infinite"));
  }
  step.episodes.clear();
  step.final_infos.clear();
  for (const auto& [total_reward, length, metrics] : episodes) {
    StepInfo& info = infos.at(step.episodes.size());
    info.clear();
    for (const auto& [name, value] : metrics) {
      info.set(name, value);
    }
    step.episodes.push_back({total_reward, length});
    step.final_infos.push_back(&info);
  }
}

std::vector<Exchange::EndedEpisode> Exchange::ended_episodes() const {
  std::vector<EndedEpisode> episodes;
  for (const Episode& episode : step.episodes) {
    std::map<std::string, double> metrics;
    if (episodes.size() < step.final_infos.size()) {
      for (const StepInfo::Entry& entry : step.final_infos[episodes.size()]->entries()) {
        metrics[entry.name] = entry.value;
      }
    }
    episodes.emplace_back(episode.total_reward, episode.length, std::move(metrics));
  }
  return episodes;
}

std::unique_ptr<EnvFactory> hosted_env(EnvSpec spec, std::shared_ptr<Exchange> exchange) {
  return std::make_unique<HostedFactory>(std::move(spec), std::move(exchange));
}

std::unique_ptr<EnvFactory> hosted_players(std::string name, std::shared_ptr<Exchange> exchange) {
  exchange->batches = 1;
  return make_multi_agent_env_factory(
      pettingzoo_objects(std::make_shared<HostedLink>(std::move(name), std::move(exchange))));
}

std::unique_ptr<EnvFactory> observed_env(std::unique_ptr<EnvFactory> env,
                                         std::shared_ptr<Exchange> exchange) {
  return std::make_unique<ObservedFactory>(std::move(env), std::move(exchange));
}

}  // namespace hone
