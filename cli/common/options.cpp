#include "cli/common/options.hpp"

#include <csignal>
#include <hone/core/error.hpp>
#include <locale>

#include "core/base/text.hpp"
#include "core/run/experiment.hpp"

namespace hone {

void ComputeFlags::declare(Flags& flags) {
  flags.text("--backend", "NAME", backend, "auto, fused or torch");
  flags.text("--device", "NAME", device, "cpu, cuda or cuda:N");
  flags.count("--threads", threads, 1, 1024,
              "Threads to use; unless given, all cores, but one for LibTorch");
}

Compute ComputeFlags::resolve(Backend otherwise) const {
  Compute compute{otherwise, device, static_cast<int>(threads.value_or(0)),
                  static_cast<int>(threads.value_or(1))};
  if (!backend.empty()) {
    Settings settings;
    declare_backend(settings, compute.backend);
    settings.apply({{"backend", backend}});
  }
  return compute;
}

Compute ComputeFlags::resolve(Team& team, Backend otherwise) const {
  Compute compute = resolve(otherwise);
  compute.team = &team;
  if (!threads) {
    compute.threads = std::max(os::core_count() / team.place().core_sharers, 1);
  }
  return compute;
}

std::string& program_name() {
  static std::string name = "hone";
  return name;
}

int stopped_status() {
  return 128 + (os::stop_signal() != 0 ? os::stop_signal() : SIGTERM);
}

void PolicyFlags::declare(Flags& flags) {
  flags.toggle("--best", best, "The policy that evaluated best, in place of the latest");
  flags.count("--at", at, 0, unbounded, "The snapshot nearest to this step");
}

PolicyFlags::Choice PolicyFlags::choose(const RunFolder& folder) const {
  if (best && at) {
    throw InputError("--best does not combine with --at");
  }
  if (at) {
    const std::int64_t step = folder.nearest_snapshot(*at);
    return {folder.snapshot(step), "policy at step " + with_commas(step)};
  }
  if (best && !std::filesystem::exists(folder.best())) {
    throw InputError(quote(folder.path().string()) +
                     " has no best policy, as it has not been evaluated in training (eval_every)");
  }
  if (best) {
    return {folder.best(), "best policy"};
  }
  return {folder.policy(),
          std::filesystem::exists(folder.result()) ? "latest policy" : "last saved policy"};
}

std::vector<Assignment> parse_sets(const std::vector<std::string>& sets) {
  return parse_assignments(sets, "--set");
}

std::optional<Size> parse_size(const std::string& text) {
  if (text.empty()) {
    return std::nullopt;
  }
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> sides = split(lower, 'x');
  const std::int64_t width = parse_integer(sides.front()).value_or(0);
  const std::int64_t height = parse_integer(sides.back()).value_or(0);
  if (sides.size() != 2 || std::min(width, height) < 100 || std::max(width, height) > 8000) {
    throw InputError("--size takes WIDTHxHEIGHT, each from 100 to 8000, not " + quote(text));
  }
  return Size{static_cast<int>(width), static_cast<int>(height)};
}

std::string shell_word(const std::string& word) {
  const auto plain = [](char letter) {
    return std::isalnum(letter, std::locale::classic()) ||
           std::string_view("_-./+,:@").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(word, plain) ? word : "'" + join(split(word, '\''), "'\\''") + "'";
}

}  // namespace hone
