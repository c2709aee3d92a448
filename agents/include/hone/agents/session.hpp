#pragma once

#include <hone/agents/train.hpp>

namespace hone {

struct SessionOptions {
  /// As `--set` takes them, such as "gamma=0.9" or "env.gravity=-5". "steps" is the budget that
  /// schedules run over.
  std::vector<std::string> settings{};
  /// Called between rounds, on the thread that learns.
  std::function<Next(const LogPoint&)> on_log{};
  /// The run folder. Unless it is set, the session writes no file. An empty path is a new folder
  /// under runs/.
  std::optional<std::filesystem::path> out{};
  /// Goes on with the run in `out`, if there is one. Only `steps` may then differ from its
  /// settings.
  bool resume = false;
  /// These four are as in `TrainOptions`.
  std::string env_name = "Custom";
  std::string device = "cpu";
  int threads = 0;
  EnvFactory* eval_env = nullptr;
};

/// An agent and its progress. It learns, acts, and learns more:
///
///     hone::Session session("ppo", env);
///     session.learn(50'000);
///     session.act({.obs = rows}, actions);
///     session.learn(50'000);
///
/// Pausing changes nothing: under the same budget, the policy is that of one unbroken run. One
/// thread at a time may use a session, except for `interrupt`.
class Session {
 public:
  /// Why `learn` returned.
  enum class Stop : std::uint8_t {
    steps,      ///< it took the steps that were asked for
    callback,   ///< `on_log` returned `Next::stop`
    interrupt,  ///< `interrupt` was called
  };

  /// For a built-in agent. `env` must outlive the session, and settings under "env." stay in it.
  /// Throws InputError before any file is written if the input is bad.
  Session(std::string_view agent, EnvFactory& env, SessionOptions options = {});
  /// The same for an agent of your own, which the run's files call `name`.
  Session(const std::string& name, std::unique_ptr<AgentFactory> agent, EnvFactory& env,
          SessionOptions options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Learns until the budget is spent. A run folder has a checkpoint when it returns. Throws
  /// NumericError on a NaN. After that or an environment's exception, `policy` and `act` use the
  /// last good policy, and the session cannot learn or be saved.
  Stop learn();
  /// The same for this many more steps, rounded up to a whole round. The budget grows if they
  /// reach past it.
  Stop learn(std::int64_t steps);
  /// Ends the `learn` that is under way, or else the next one, after its current round. Any thread
  /// may call it, and so may a signal handler.
  void interrupt() noexcept;

  /// Steps taken so far, over all environments.
  std::int64_t steps() const;
  std::int64_t budget() const;
  /// A copy of the current policy.
  std::unique_ptr<Policy> policy() const;
  /// `Policy::act_batch` of the current policy.
  void act(const Situation& rows, std::span<float> actions, Rng* rng = nullptr);

  /// Writes the session as it stands into a new run folder, which every command of `hone` opens and
  /// a session can resume. Its logs begin at this step, and later learning leaves it as it is.
  /// Throws InputError if the folder holds a run.
  void save(const std::filesystem::path& folder);
  /// Closes the environments, and scores the policy as `hone train` does, unless it is
  /// interrupted. Afterwards any call but `interrupt` throws std::logic_error.
  TrainResult finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hone
