#include "core/os/limits.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>

#include "core/base/text.hpp"
#include "core/os/os.hpp"

namespace hone::os {
namespace {

// "max", -1 and 0 are how a limit is left unset.
double limit_in(std::string_view text) {
  const double number = parse_number(text).value_or(0);
  return number > 0 ? number : INFINITY;
}

std::string first_line_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return line;
}

// Reads the files of both versions of control groups, of which a folder has at most one kind.
void tighten(Quota& quota, const std::filesystem::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    quota.bytes = std::min(quota.bytes, limit_in(first_line_of(group / name)));
  }
  for (const std::string& times :
       {first_line_of(group / "cpu.max"), concat(first_line_of(group / "cpu.cfs_quota_us"), " ",
                                                 first_line_of(group / "cpu.cfs_period_us"))}) {
    const std::vector<std::string_view> words = split(times, ' ');
    if (const double period = limit_in(words.back()); std::isfinite(period)) {
      quota.cores = std::min(quota.cores, limit_in(words.front()) / period);
    }
  }
}

// Not every cluster enforces a job's share with control groups. Slurm counts memory in MiB.
Quota slurm_quota() {
  const auto limit = [](const char* name) { return limit_in(environment(name)); };
  const double cores = limit("SLURM_CPUS_ON_NODE");
  return {cores,
          0x1p20 * std::min(limit("SLURM_MEM_PER_NODE"), limit("SLURM_MEM_PER_CPU") * cores)};
}

const Quota& own_quota() {
  static const Quota quota = read_quota("/");
  return quota;
}

}  // namespace

// A line is "ID:CONTROLLERS:PATH", with no controllers in version 2. A container may have only its
// own group mounted, which is then the first folder on the way down.
Quota read_quota(const std::filesystem::path& root) {
  Quota quota = slurm_quota();
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) {
      continue;
    }
    std::filesystem::path group = root / "sys/fs/cgroup" / fields[1];
    for (const std::string_view name : split(fields[2], '/')) {
      tighten(quota, group /= name);
    }
  }
  return quota;
}

int core_count() {
  cpu_set_t cores;
  const int allowed = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<int>(std::max(std::min<double>(allowed, std::floor(own_quota().cores)), 1.0));
}

int first_core() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &cores)) {
        return core;
      }
    }
  }
  return 0;
}

void warn_of_excess(int threads) {
  static std::atomic<bool> warned = false;
  if (const int cores = core_count(); threads > cores && !warned.exchange(true)) {
    warn(concat(threads, " threads share ", cores, cores == 1 ? " core" : " cores",
                ", which can be many times slower than --threads ", cores));
  }
}

std::uint64_t memory_bytes() {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return static_cast<std::uint64_t>(std::min(bytes, own_quota().bytes));
}

}  // namespace hone::os
