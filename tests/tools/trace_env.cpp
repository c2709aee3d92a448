// Prints a line of JSON for each reset and each random step of the last environment in a batch:
//   trace_env ENV STEPS

#include <hone/envs/envs.hpp>
#include <iostream>

#include "core/base/rows.hpp"
#include "core/base/text.hpp"

namespace {

constexpr int row = 1;

std::string list_of(std::span<const float> all) {
  std::vector<std::string> numbers;
  for (const float value : hone::row_of(all, row, all.size() / (row + 1))) {
    numbers.push_back(hone::shortest(value));
  }
  return hone::concat("[", hone::join(numbers, ","), "]");
}

void trace(const hone::EnvFactory& env, int steps) {
  const auto batch = env.make_batch({.size = row + 1});
  const hone::Space& space = env.spec().action;
  const hone::VecStep& now = batch->current();
  std::vector<float> actions(static_cast<std::size_t>(row + 1) * space.size());
  hone::Rng rng;
  std::uint64_t episode = 0;
  for (int step = 0; step < steps; ++step) {
    if (step == 0 || now.ended(row)) {
      std::cout << R"({"seed":)"
                << hone::derive_seed(0, {hone::Purpose::training, 0, row, episode++})
                << R"(,"obs":)" << list_of(now.obs) << "}\n";
    }
    for (int i = 0; i <= row; ++i) {
      space.sample(rng, hone::row_of(actions, i, space.size()));
    }
    batch->step(actions);
    std::cout << R"({"action":)" << list_of(actions) << R"(,"reward":)"
              << hone::shortest(now.rewards[row]) << R"(,"terminated":)" << +now.terminated[row]
              << R"(,"truncated":)" << +now.truncated[row] << R"(,"obs":)"
              << list_of(now.ended(row) ? now.final_obs : now.obs) << "}\n";
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    if (count == 3) {
      trace(*hone::open_env(words[1]).factory, std::stoi(words[2]));
      return 0;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
