#pragma once

#include <algorithm>
#include <cstdint>
#include <hone/core/archive.hpp>
#include <hone/core/env_factory.hpp>
#include <hone/core/metrics.hpp>
#include <hone/core/policy.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hone {

class Team;
struct GraphTally;

/// How far a run has come. The run loop owns it, and the agent adds its work to it.
struct Progress {
  /// The steps that schedules run over.
  std::int64_t budget = 0;
  /// Steps taken, over all environments.
  std::int64_t steps = 0;
  /// Minibatches learned from.
  std::int64_t updates = 0;
  Metrics metrics;
  /// Episodes that ended in this round.
  std::vector<Episode> episodes;
  /// Internal. The task's own metrics, for each of `episodes`.
  InfoTable infos{};

  /// Counts one step of a batch of environments.
  void count(const VecStep& step) {
    steps += std::ssize(step.rewards);
    episodes.insert(episodes.end(), step.episodes.begin(), step.episodes.end());
    for (std::size_t i = 0; i < step.episodes.size(); ++i) {
      infos.add_row(i < step.final_infos.size() ? step.final_infos[i] : nullptr);
    }
  }
  /// Internal.
  void clear_episodes() {
    episodes.clear();
    infos.values.clear();
  }
  /// Internal. Those that a worker has counted, under the same `infos.names`.
  void add_episodes(const Progress& other) {
    episodes.insert(episodes.end(), other.episodes.begin(), other.episodes.end());
    infos.values.insert(infos.values.end(), other.infos.values.begin(), other.infos.values.end());
  }
  /// The share of the budget that is spent, from 0 to 1.
  double fraction() const {
    return std::min(1.0, static_cast<double>(steps) / static_cast<double>(budget));
  }
};

enum class Backend : std::uint8_t {
  automatic,  ///< `fused` where it applies, else `torch`
  fused,      ///< hand-written kernels on the CPU, for all layers but custom modules
  torch,      ///< LibTorch operations under autograd, on any device
};

/// Where the arithmetic runs.
struct Compute {
  Backend backend = Backend::automatic;
  std::string device = "cpu";
  /// For environments, search and the fused backend; 0 is every core. Results do not depend on it.
  int threads = 0;
  /// For LibTorch, on the torch backend. Results do, and small networks are fastest on one.
  int torch_threads = 1;
  /// Internal. The `hone` program's other processes under MPI.
  Team* team = nullptr;
  /// On a GPU, whether acting and updates are replayed as CUDA graphs.
  bool cuda_graphs = true;
  /// On a GPU, whether products and convolutions may round their factors to TF32.
  bool tf32 = false;
  /// Internal. Shared by all that one run computes with.
  std::shared_ptr<GraphTally> graph_tally = nullptr;
};

/// A learner together with its environments. Budget, evaluation, logs and files belong to the run
/// loop.
class Agent {
 public:
  virtual ~Agent() = default;

  /// One round of collecting and learning, which counts its steps in `progress`. Throws
  /// NumericError if a NaN appears.
  virtual void advance(Progress& progress) = 0;
  /// A copy of the current policy.
  virtual std::unique_ptr<Policy> policy() const = 0;
  /// Saves or restores, between rounds, all that later rounds depend on.
  virtual void archive(const Archive& archive) = 0;
  /// Takes weights and normaliser from a saved policy, before the first round.
  virtual void init_from(const TensorFile& policy) = 0;
  /// The backend in use, never `automatic`.
  virtual Backend backend() const = 0;
};

/// An algorithm with its settings.
class AgentFactory {
 public:
  virtual ~AgentFactory() = default;

  /// Adds its settings to those of the run. Names that start with "env.", "run." or "model." are
  /// Hone's, and any that a later Hone adds to all runs or to `Model` will start so.
  virtual void declare(Settings& settings) = 0;
  /// Throws InputError if the environment or the settings do not fit the algorithm.
  virtual std::unique_ptr<Agent> make(const EnvFactory& env, std::uint64_t seed,
                                      const Compute& compute) const = 0;
};

/// The factory of an agent class that is constructed from `Options`, a struct of defaults with a
/// method `void declare(Settings&)`, and from the arguments of `make`.
template <class T, class Options>
class AgentFactoryWith final : public AgentFactory {
 public:
  explicit AgentFactoryWith(Options options = {}) : options_(std::move(options)) {}

  void declare(Settings& settings) override { options_.declare(settings); }
  std::unique_ptr<Agent> make(const EnvFactory& env, std::uint64_t seed,
                              const Compute& compute) const override {
    return std::make_unique<T>(options_, env, seed, compute);
  }

 private:
  Options options_;
};

}  // namespace hone
