#pragma once

#include <functional>
#include <hone/core/agent.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/statistics.hpp"

namespace hone {

// The processes that train one policy together, which are its ranks. This class is the team of one,
// and does nothing.
//
// All ranks call the same methods in the same order, from one thread at a time, and get the same
// bits back. A rank that cannot go on throws as usual, and the program then ends the others.
class Team {
 public:
  struct Place {
    int rank = 0;
    int size = 1;
    // Among the ranks on this machine.
    int local_rank = 0;
    // The ranks that are bound to the same cores, this one included.
    int core_sharers = 1;
  };

  explicit Team(const Place& place) : place_(place) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;
  static Team& alone();

  const Place& place() const { return place_; }
  int rank() const { return place_.rank; }
  int size() const { return place_.size; }
  bool leads() const { return rank() == 0; }
  // The seed of a stream that each rank has its own of.
  std::uint64_t own_seed(std::uint64_t run_seed, StreamId stream) const;

  // Counts a step that each rank has taken in its own environments.
  void count(const VecStep& step, Progress& progress) const {
    progress.count(step);
    progress.steps += std::ssize(step.rewards) * (size() - 1);
  }

  // Replaces each value with its mean over the ranks.
  virtual void average(std::span<float> /*values*/) {}
  // Replaces the values with those of rank 0.
  virtual void broadcast(std::span<float> /*values*/) {}
  // What each rank gave, one after another. All give as many. Valid until the next call.
  virtual std::span<const double> gather(std::span<const double> values) { return values; }
  // The same for bytes, of any length.
  virtual std::vector<std::string> gather_text(std::string_view text) {
    return {std::string(text)};
  }

  using Dialogue = std::function<std::string(const std::string&)>;
  // Runs `work` on each rank. Its threads may ask questions at any time, and `answer` takes them on
  // rank 0, one at a time. They call no other method meanwhile.
  virtual void consult(const Dialogue& answer, const std::function<void(const Dialogue&)>& work);

  double mean(double value);
  bool any(bool condition) { return mean(condition ? 1 : 0) > 0; }
  // Returns once all ranks have called it.
  void meet() { any(false); }
  // The moments of all ranks' samples, where each has as many.
  Moments pool(const Moments& own);
  // The same for each column, in place.
  void pool(std::span<double> means, std::span<double> variances);

 private:
  Place place_;
  std::vector<double> columns_;
};

inline Team& team_of(const Compute& compute) {
  return compute.team != nullptr ? *compute.team : Team::alone();
}

}  // namespace hone
