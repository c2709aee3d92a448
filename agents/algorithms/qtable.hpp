#pragma once

// Q-learning in a table (Watkins 1989), and with double_q its double form (van Hasselt 2010).

#include <hone/core/agent.hpp>

#include "agents/distributions/categorical.hpp"
#include "agents/distributions/exploration.hpp"
#include "agents/optim/schedule.hpp"
#include "agents/policy/policy_spec.hpp"
#include "agents/tensor/engine.hpp"

namespace hone {

struct QTableSettings {
  bool double_q = false;
  double gamma = 0.99;
  double learning_rate = 0.1;
  Schedule schedule;
  double initial_q = 0;
  EpsilonSchedule epsilon;
  int frame_stack = 1;

  void declare(Settings& settings);
};

class QTable final : public Agent {
 public:
  QTable(const QTableSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute);

  void advance(Progress& progress) override;
  // The table as a linear network over one-hot observations, so that it loads like any other
  // policy.
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return engine_.backend; }

 private:
  int state_of(int history, std::span<const float> obs) const;
  std::span<float> row(int table, int state);
  int choose(int state, Mask legal, double epsilon);
  // A value as it was before an update, and its TD error.
  struct Estimate {
    double q = 0;
    double error = 0;
  };
  Estimate update(int state, int action, const VecStep& result, double rate);

  QTableSettings settings_;
  ObservationEncoder encoder_;
  PolicySpec spec_;
  // A state is a row as `table_rows` counts them, and a history is one without its newest frame.
  // Each frame is one digit of it.
  int digits_;
  int histories_;
  int history_;
  Engine engine_;
  std::unique_ptr<VecEnv> env_;
  Rng rng_;
  // One, or two with double_q, each with a row per state.
  std::vector<std::vector<float>> tables_;
  std::vector<float> scores_;
  std::vector<std::uint8_t> best_;
};

}  // namespace hone
