#include <hone/agents/hosted_training.hpp>
#include <hone/core/error.hpp>

#include "agents/api/hosted_thread.hpp"
#include "core/base/text.hpp"

namespace hone {

// What passes between the simulator and the environment that stands for it in the run.
class HostedTraining::Exchange {
 public:
  Exchange(std::string agent, EnvSpec spec, TrainOptions options)
      : spec_(std::move(spec)),
        env_(std::make_unique<Factory>(*this)),
        thread_(std::move(agent), *env_, std::move(options)) {
    spec_.single_instance = true;
  }

  Exchange(std::string agent, MultiAgentEnvSpec spec, TrainOptions options)
      : multi_spec_(std::move(spec)),
        state_(multi_spec_->state.size()),
        env_(make_multi_agent_env_factory(std::make_unique<Maker>(*this))),
        thread_(std::move(agent), *env_, std::move(options)) {
    multi_spec_->single_instance = true;
    if (std::ranges::any_of(multi_spec_->roles, &RoleSpec::has_script)) {
      throw InputError(
          "HostedTraining cannot call a script; let the simulator move those characters");
    }
  }

  std::optional<Request> next() {
    if (request_) {
      throw std::logic_error("HostedTraining::next needs an answer to the last request first");
    }
    thread_.resume_run();
    return request_;
  }

  void answer(std::span<const float> obs, StepResult result, std::span<const std::uint8_t> mask) {
    require_request("answer", false);
    const int options = spec_.masked ? spec_.action.options() : 0;
    if (std::ssize(obs) != spec_.observation.size() ||
        (std::ssize(mask) != options && (!result.terminated || request_->is_reset))) {
      throw InputError(concat("an answer needs ", spec_.observation.size(), " observed values and ",
                              options, " mask entries, not ", obs.size(), " and ", mask.size()));
    }
    std::ranges::copy(obs, obs_.begin());
    mask_.assign(mask.begin(), mask.end());
    outcome_ = result;
    request_.reset();
  }

  void answer() {
    require_request("answer", true);
    request_.reset();
  }

  std::span<PlayerState> players() const {
    require_request("players", true);
    return players_;
  }

  const TrainResult& result() const {
    const std::optional<TrainResult>& result = thread_.result();
    if (!result) {
      throw std::logic_error("HostedTraining has a result only once `next` has given nothing");
    }
    return *result;
  }

  std::span<float> state() { return state_; }
  double progress() const { return progress_; }
  StepInfo& step_info() { return info_; }
  void set_learning_signal(const LearningSignal& signal) {
    if (multi_spec_) {
      throw std::logic_error("with several characters, set PlayerState::learning_reward");
    }
    signal_ = signal;
  }
  void set_goal_signal(GoalSignal goal_signal) { goal_signal_ = std::move(goal_signal); }
  void stop() { thread_.stop(); }

 private:
  class Proxy final : public Env {
   public:
    explicit Proxy(Exchange& exchange) : exchange_(exchange) {}

    EnvSpec spec() const override { return exchange_.spec_; }
    void reset(std::uint64_t seed, std::span<float> obs) override {
      exchange_.ask({.is_reset = true, .seed = seed}, obs);
    }
    StepResult step(Action action, std::span<float> obs) override {
      return exchange_.ask({.action = action}, obs);
    }
    void legal_actions(std::span<std::uint8_t> mask) const override {
      std::ranges::copy(exchange_.mask_, mask.begin());
    }
    void set_progress(double fraction) override { exchange_.progress_ = fraction; }
    void write_step_info(StepInfo& info) const override { info = exchange_.info_; }
    LearningSignal learning_signal(double reward) const override {
      return exchange_.signal_.value_or(LearningSignal{reward});
    }
    LearningSignal goal_signal(std::span<const float> achieved,
                               std::span<const float> desired) const override {
      if (!exchange_.goal_signal_) {
        throw std::logic_error("a spec that has goals needs HostedTraining::set_goal_signal");
      }
      return exchange_.goal_signal_(achieved, desired);
    }

   private:
    Exchange& exchange_;
  };

  class Factory final : public EnvFactory {
   public:
    explicit Factory(Exchange& exchange) : exchange_(exchange) {}

    std::unique_ptr<Env> make() const override { return std::make_unique<Proxy>(exchange_); }

   private:
    Exchange& exchange_;
  };

  class MultiProxy final : public MultiAgentEnv {
   public:
    explicit MultiProxy(Exchange& exchange) : exchange_(exchange) {}

    MultiAgentEnvSpec spec() const override {
      return exchange_.multi_spec_.value_or(MultiAgentEnvSpec());
    }
    void reset(std::uint64_t seed, std::span<PlayerState> players) override {
      exchange_.players_ = players;
      exchange_.ask({.is_reset = true, .seed = seed}, {});
    }
    void step(std::span<PlayerState> players) override {
      exchange_.players_ = players;
      exchange_.ask({}, {});
    }
    void write_state(std::span<float> state) const override {
      std::ranges::copy(exchange_.state_, state.begin());
    }
    void set_progress(double fraction) override { exchange_.progress_ = fraction; }
    void write_step_info(StepInfo& info) const override { info = exchange_.info_; }

   private:
    Exchange& exchange_;
  };

  class Maker final : public MultiAgentEnvMaker {
   public:
    explicit Maker(Exchange& exchange) : exchange_(exchange) {}

    std::unique_ptr<MultiAgentEnv> make() const override {
      return std::make_unique<MultiProxy>(exchange_);
    }

   private:
    Exchange& exchange_;
  };

  void require_request(std::string_view method, bool is_for_several) const {
    if (!request_) {
      throw std::logic_error(concat("HostedTraining::", method, " needs a request"));
    }
    if (is_for_several != multi_spec_.has_value()) {
      throw std::logic_error(
          is_for_several ? concat("HostedTraining::", method, "() needs a MultiAgentEnvSpec")
                         : "with several characters, write to players() and call answer()");
    }
  }

  StepResult ask(const Request& request, std::span<float> obs) {
    action_.assign(request.action.values().begin(), request.action.values().end());
    request_ = {request.is_reset, request.seed, Action(action_)};
    obs_ = obs;
    info_.clear();
    signal_.reset();
    thread_.wait_for_simulator();
    return outcome_;
  }

  EnvSpec spec_;
  std::optional<MultiAgentEnvSpec> multi_spec_;
  std::optional<Request> request_;
  std::vector<float> action_;
  std::span<float> obs_;
  std::vector<std::uint8_t> mask_;
  StepResult outcome_;
  std::span<PlayerState> players_;
  std::vector<float> state_;
  double progress_ = 0;
  StepInfo info_;
  std::optional<LearningSignal> signal_;
  GoalSignal goal_signal_;
  std::unique_ptr<EnvFactory> env_;
  // Last, since it uses all the others until it ends.
  HostedThread thread_;
};

HostedTraining::HostedTraining(std::string agent, EnvSpec spec, TrainOptions options)
    : exchange_(std::make_unique<Exchange>(std::move(agent), std::move(spec), std::move(options))) {
}

HostedTraining::HostedTraining(std::string agent, MultiAgentEnvSpec spec, TrainOptions options)
    : exchange_(std::make_unique<Exchange>(std::move(agent), std::move(spec), std::move(options))) {
}

HostedTraining::~HostedTraining() = default;

std::optional<HostedTraining::Request> HostedTraining::next() {
  return exchange_->next();
}

void HostedTraining::answer(std::span<const float> obs, StepResult result,
                            std::span<const std::uint8_t> mask) {
  exchange_->answer(obs, result, mask);
}

std::span<PlayerState> HostedTraining::players() {
  return exchange_->players();
}

std::span<float> HostedTraining::state() {
  return exchange_->state();
}

void HostedTraining::answer() {
  exchange_->answer();
}

double HostedTraining::progress() const {
  return exchange_->progress();
}

StepInfo& HostedTraining::step_info() {
  return exchange_->step_info();
}

void HostedTraining::set_learning_signal(const LearningSignal& signal) {
  exchange_->set_learning_signal(signal);
}

void HostedTraining::set_goal_signal(GoalSignal goal_signal) {
  exchange_->set_goal_signal(std::move(goal_signal));
}

void HostedTraining::stop() {
  exchange_->stop();
}

const TrainResult& HostedTraining::result() const {
  return exchange_->result();
}

}  // namespace hone
