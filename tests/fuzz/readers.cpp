// The readers of files, for libFuzzer. `--like=FILE` says which: each input takes the place of that
// file. Any outcome but a result or a clear error is a finding. scripts/fuzz runs it.

#include <cstring>
#include <fstream>
#include <hone/agents/export.hpp>
#include <hone/core/error.hpp>
#include <hone/core/role_policies.hpp>

#include "cli/bench/suite.hpp"
#include "core/base/hash.hpp"
#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/eval/demonstrations.hpp"
#include "core/games/game_factory.hpp"
#include "core/games/positions.hpp"
#include "core/history/event_history.hpp"
#include "core/io/config.hpp"
#include "core/io/tensorboard.hpp"
#include "viz/charts/curves.hpp"

namespace hone::test {
namespace {

namespace fs = std::filesystem;

// In a folder that is the fuzzer's to write in.
fs::path& fuzzed_path() {
  static fs::path path;
  return path;
}

// Repairs the header's length and the checksum, which would otherwise stop nearly every input.
std::string resealed(std::string_view file) {
  constexpr std::string_view opening = R"({"__metadata__":{"checksum":")";
  constexpr std::size_t digits = 16;
  constexpr std::size_t covered_from = 8 + opening.size() + digits;
  const std::size_t last_entry_end = file.find("]}}", covered_from);
  if (last_entry_end == std::string_view::npos) {
    return std::string(file);
  }
  std::string covered(file.substr(covered_from, last_entry_end + 3 - covered_from));
  covered.append((8 - (covered_from + covered.size()) % 8) % 8, ' ');
  const std::uint64_t header_size = opening.size() + digits + covered.size();
  covered += file.substr(std::min(file.find_first_not_of(' ', last_entry_end + 3), file.size()));
  const std::string_view whole = covered;
  return concat(as_chars(std::span(&header_size, 1)), opening,
                hexadecimal(hash_bytes({&whole, 1}), digits), covered);
}

// Likewise for each record of an event file, up to one whose length leads past the end.
std::string reframed(std::string_view file) {
  constexpr std::size_t before_event = 12;
  constexpr std::size_t overhead = 16;
  std::string repaired;
  while (file.size() >= overhead) {
    std::uint64_t length = 0;
    std::memcpy(&length, file.data(), sizeof(length));
    if (length > file.size() - overhead) {
      break;
    }
    repaired += tensorboard::frame(file.substr(before_event, length));
    file.remove_prefix(overhead + length);
  }
  return repaired.append(file);
}

std::string with_checksums(const fs::path& path, std::string_view input) {
  if (path.extension() == ".safetensors") {
    return resealed(input);
  }
  return is_event_file(path) ? reframed(input) : std::string(input);
}

void use_policy(const fs::path& path) {
  std::unique_ptr<Policy> policy = load_policy(path);
  if (const auto* several = dynamic_cast<const RolePolicies*>(policy.get())) {
    policy = several->of(several->roles().back()).clone();
  }
  Rng rng;
  std::vector<float> obs(policy->observation_space().size());
  std::vector<float> action(policy->action_space().size());
  std::vector<float> state(policy->state_size());
  policy->observation_space().sample(rng, obs);
  policy->inspect({obs, {}, state});
  policy->act({obs, {}, state}, action, &rng);
  export_policy(*policy, path.parent_path() / "policy.onnx");
}

void use_checkpoint(const fs::path& path) {
  static const std::unique_ptr<Experiment> run = experiment_of(RunFolder(path.parent_path()), "");
  const TensorFile file = TensorFile::read(path);
  const Archive saved = Archive::loading(file);
  Progress progress{.budget = run->run.steps};
  saved.counter("steps", progress.steps);
  progress.metrics.archive(saved.part("metrics"));
  const std::unique_ptr<Agent> agent = run->agent->make(*run->env, 0, {.threads = 1});
  agent->archive(saved.part("agent"));
  agent->advance(progress);
  agent->policy();
}

void use_config(const fs::path& path) {
  const Config config = read_run_config(path);
  const std::unique_ptr<Experiment> experiment =
      make_experiment(config.agent, find_env(config.env).id);
  experiment->apply_preset(config.assignments);
  experiment->settings.refuse_idle();
  // What it writes, it reads.
  const std::string written = experiment->config();
  try {
    experiment->settings.apply(parse_config(written, "its own config").assignments);
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

void use_demonstrations(const fs::path& path) {
  const Space quantity = Space::box({-1}, {1});
  const EnvSpec task{.observation = Space::tuple({Space::discrete(3), quantity}),
                     .action = Space::tuple({Space::discrete(2), quantity}),
                     .masked = true};
  const Demonstrations data = read_demonstrations(std::array{path.string()}, task);
  for (int row = 0; row < data.rows(); ++row) {
    if (!task.action.contains(row_of(data.actions, row, 2)) || data.history[row] > row) {
      throw std::logic_error("it has read a step that the task cannot have");
    }
  }
}

void use_file(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name == "policy.safetensors") {
    use_policy(path);
  } else if (name == "checkpoint.safetensors") {
    use_checkpoint(path);
  } else if (name == "config.json") {
    use_config(path);
  } else if (name == "demonstrations.csv") {
    use_demonstrations(path);
  } else if (name.ends_with(".json")) {
    load_suite(path.string());
  } else if (name.ends_with(".txt")) {
    read_positions(path, *as_game(*open_env(path.stem().string()).factory)->start());
  } else {
    chart_runs(read_histories(path.parent_path()), {.smooth = 3, .most_points = 10});
  }
}

}  // namespace
}  // namespace hone::test

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const std::string_view word : std::span(*words, *count)) {
    if (constexpr std::string_view flag = "--like="; word.starts_with(flag)) {
      hone::test::fuzzed_path() = word.substr(flag.size());
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path& path = hone::test::fuzzed_path();
  const std::string_view input = hone::as_chars(std::span(data, size));
  std::ofstream(path, std::ios::binary) << hone::test::with_checksums(path, input);
  try {
    hone::test::use_file(path);
  } catch (const std::runtime_error&) {
    return 0;  // one of Hone's own, with a message for people
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
