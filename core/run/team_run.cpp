#include "core/run/team_run.hpp"

#include <cmath>
#include <cstring>
#include <hone/core/error.hpp>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace hone {
namespace {

std::int64_t leaders_step(Team& team, std::int64_t own) {
  return parse_integer(team.gather_text(std::to_string(own))[0]).value();
}

void archive_part(Agent& agent, Progress& progress, const Archive& archive) {
  std::int64_t steps = progress.steps;
  archive.value("steps", steps);
  archive.require(steps == progress.steps, "steps");
  archive.counter("updates", progress.updates);
  agent.archive(archive.part("agent"));
}

void save_part(Agent& agent, Progress& progress, const RunFolder& folder, Team& team) {
  const std::filesystem::path path = folder.checkpoint_part(team.rank(), progress.steps);
  std::filesystem::create_directories(path.parent_path());
  TensorFile part;
  archive_part(agent, progress, Archive::saving(part));
  part.write(path);
  commit_checkpoint(team, *agent.policy(), [] {});
  for (const auto& entry : std::filesystem::directory_iterator(path.parent_path())) {
    if (entry.path() != path) {
      std::filesystem::remove(entry.path());
    }
  }
}

template <class T>
void gather_rows(Team& team, std::vector<T>& rows) {
  const std::string all = join(team.gather_text(as_chars(std::span(rows))), "");
  rows.resize(all.size() / sizeof(T));
  std::memcpy(rows.data(), all.data(), all.size());
}

}  // namespace

RoundRequests agree(Team& team, const RoundRequests& own) {
  const std::array flags{own.stop ? 1.0 : 0.0, own.save ? 1.0 : 0.0, own.interrupted ? 1.0 : 0.0,
                         own.evaluate ? 1.0 : 0.0};
  const std::span<const double> all = team.gather(flags);
  RoundRequests agreed;
  for (std::size_t first = 0; first < all.size(); first += flags.size()) {
    agreed.stop |= all[first] != 0;
    agreed.save |= all[first + 1] != 0;
    agreed.interrupted |= all[first + 2] != 0;
    agreed.evaluate |= all[first + 3] != 0;
  }
  return agreed;
}

void require_instance_for_each(const Team& team, const EnvSpec& env) {
  if (env.single_instance && team.size() > 1) {
    throw InputError("this environment allows one instance only: run it without mpirun");
  }
}

void share_episodes(Team& team, Progress& progress) {
  // An agent of the user's may list episodes without `Progress::count`, and so without their rows.
  InfoTable& infos = progress.infos;
  if (const std::size_t size = progress.episodes.size() * infos.names.size();
      infos.values.size() != size) {
    infos.values.assign(size, NAN);
  }
  if (team.size() > 1 && team.any(!progress.episodes.empty())) {
    gather_rows(team, progress.episodes);
    gather_rows(team, infos.values);
  }
}

void commit_checkpoint(Team& team, const Policy& policy, const std::function<void()>& write) {
  if (team.size() > 1) {
    TensorFile saved;
    policy.save(saved);
    const std::vector<std::string> hashes = team.gather_text(std::to_string(saved.hash()));
    if (std::ranges::count(hashes, hashes[0]) != team.size()) {
      throw std::runtime_error(
          "the ranks' weights differ: they need the same build and kind of processor, and a "
          "policy for --init-from that is not being replaced");
    }
  }
  write();
  team.meet();
}

void archive_team(Team& team, const Archive& archive, std::int64_t steps) {
  int ranks = team.size();
  archive.value("ranks", ranks);
  if (ranks != team.size()) {
    throw InputError(concat("this run has ", ranks, ranks == 1 ? " rank" : " ranks", ", not ",
                            team.size(), ": resume it ",
                            ranks == 1 ? "without mpirun" : concat("under mpirun -n ", ranks),
                            ", or start a new one from its weights with --init-from"));
  }
  if (archive.is_loading()) {
    leaders_step(team, steps);
  }
}

void require_all_loaded(Team& team, const std::string& own_problem) {
  for (const std::string& problem : team.gather_text(own_problem)) {
    if (!problem.empty()) {
      throw InputError(problem);
    }
  }
}

void follow(Agent& agent, const RunFolder& folder, const RunPlan& plan, bool resume) {
  Team& team = *plan.team;
  folder.require_plain_files();
  Progress progress{.budget = plan.settings.steps,
                    .infos = {plan.settings.metrics.info_names(), {}}};
  if (resume) {
    progress.steps = leaders_step(team, 0);
    std::string problem;
    try {
      const TensorFile part = TensorFile::read(folder.checkpoint_part(team.rank(), progress.steps));
      archive_part(agent, progress, Archive::loading(part));
    } catch (const InputError& error) {
      problem = error.what();
    }
    require_all_loaded(team, problem);
  } else {
    team.meet();  // config.json comes first
    save_part(agent, progress, folder, team);
  }
  for (;;) {
    const bool interrupted = os::stop_signal() != 0;
    const RoundRequests requests = agree(team, {.stop = interrupted, .interrupted = interrupted});
    if (requests.stop || requests.save) {
      save_part(agent, progress, folder, team);
    }
    if (requests.stop) {
      return;
    }
    if (requests.evaluate) {
      continue;
    }
    progress.clear_episodes();
    try {
      agent.advance(progress);
    } catch (const NumericError& error) {
      throw NumericError(concat("training stopped on rank ", team.rank(), " at step ",
                                with_commas(progress.steps), ": ", error.what()));
    }
    share_episodes(team, progress);
  }
}

}  // namespace hone
