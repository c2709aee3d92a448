#include "core/team/team.hpp"

#include <mutex>
#include <ranges>

namespace hone {

Team& Team::alone() {
  static Team team({});
  return team;
}

std::uint64_t Team::own_seed(std::uint64_t run_seed, StreamId stream) const {
  stream.rank = rank();
  return derive_seed(run_seed, stream);
}

void Team::consult(const Dialogue& answer, const std::function<void(const Dialogue&)>& work) {
  std::mutex mutex;
  work([&](const std::string& question) {
    const std::scoped_lock lock(mutex);
    return answer(question);
  });
}

double Team::mean(double value) {
  return mean_of(gather({&value, 1}));
}

Moments Team::pool(const Moments& own) {
  Moments pooled = own;
  pool({&pooled.mean, 1}, {&pooled.variance, 1});
  return pooled;
}

// The whole variance is the mean of the parts' variances and the variance of their means.
void Team::pool(std::span<double> means, std::span<double> variances) {
  if (size() == 1 || means.empty()) {
    return;
  }
  columns_.assign(means.begin(), means.end());
  columns_.insert(columns_.end(), variances.begin(), variances.end());
  const std::span<const double> all = gather(columns_);
  const auto over_ranks = [&](std::size_t column) {
    return moments_of(std::views::iota(0, size()),
                      [&](int part) { return all[part * columns_.size() + column]; });
  };
  for (std::size_t column = 0; column < means.size(); ++column) {
    const Moments between = over_ranks(column);
    means[column] = between.mean;
    variances[column] = over_ranks(means.size() + column).mean + between.variance;
  }
}

}  // namespace hone
