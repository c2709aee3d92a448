// Under mpirun, prints the seconds that a team takes over what one PPO update shares: the moments
// of the advantages, and a gradient of as many values as the argument says.

#include <algorithm>
#include <iostream>

#include "core/base/stopwatch.hpp"
#include "core/team/launch.hpp"

int main(int count, char** words) try {
  const std::unique_ptr<hone::Launch> launch = hone::join_launch();
  hone::Team& team = launch->team();
  std::vector<float> gradient(std::stoul(count == 2 ? words[1] : ""));
  std::vector<double> seconds(2001);
  for (double& taken : seconds) {
    std::ranges::fill(gradient, 1.0F);  // so that it lies in this core's cache, as a real one does
    team.meet();
    const hone::Stopwatch watch;
    team.pool({.mean = 0, .variance = 1});
    team.average(gradient);
    taken = watch.seconds();
  }
  std::ranges::sort(seconds);
  if (team.leads()) {
    std::cout << seconds[seconds.size() / 2] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "time_team VALUES: " << error.what() << '\n';
  return 1;
}
