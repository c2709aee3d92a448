#pragma once

#include <hone/core/archive.hpp>
#include <span>
#include <vector>

#include "core/team/team.hpp"

namespace hone {

// The mean and variance of each column of all rows so far (Chan, Golub and LeVeque 1979). It starts
// as Stable-Baselines3's does, from a unit normal with the weight of 1e-4 rows.
class RunningMoments {
 public:
  explicit RunningMoments(int width);

  void add(std::span<const float> rows);

  // Forgets all, and behaves as if it had seen `count` rows with this spread around zero.
  void assume(double deviation, double count);

  // Makes copies that have each seen rows of their own equal, with an equal share of all rows.
  static void pool(std::span<RunningMoments* const> copies);
  // The same across a team, whose ranks have all added as many rows.
  void pool(Team& team);

  double mean(int column) const { return mean_[column]; }
  // One over the standard deviation.
  double scale(int column) const { return scale_[column]; }

  void archive(const Archive& archive);

 private:
  void merge(std::size_t column, double mean, double squares, double added);
  void update_scale(std::size_t column);

  std::vector<double> mean_;
  std::vector<double> variance_;
  std::vector<double> scale_;
  double count_ = 1e-4;
};

}  // namespace hone
