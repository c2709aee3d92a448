#include "core/run/run_folder.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {
namespace {

namespace fs = std::filesystem;

// Whether the folder is new.
bool make_folder(const fs::path& path) {
  std::error_code error;
  const bool made = fs::create_directories(path, error);
  if (error) {
    throw InputError(
        concat("cannot make the folder ", quote(path.string()), ": ", error.message()));
  }
  return made;
}

}  // namespace

RunFolder RunFolder::existing(const Path& path) {
  RunFolder folder(path);
  std::error_code ignored;
  if (!fs::is_regular_file(folder.config(), ignored)) {
    const bool there = fs::exists(path, ignored);
    throw InputError(concat(quote(path.string()), " is not a run folder: ",
                            there ? "it has no config.json" : "it does not exist"));
  }
  return folder;
}

RunFolder RunFolder::make_numbered(const Path& stem) {
  for (int number = 1;; ++number) {
    const Path path = concat(stem.string(), "_", number);
    if (std::error_code ignored; !fs::exists(path, ignored) && make_folder(path)) {
      return RunFolder(path);
    }
  }
}

os::FolderLock RunFolder::claim() const {
  make_folder(path_);
  try {
    os::FolderLock lock(path_);
    for (const Path& file : {config(), metrics(), evaluations(), monitor(), events(), policy(),
                             best(), checkpoint(), ranks(), result(), snapshots()}) {
      if (fs::exists(file)) {
        throw InputError(concat(quote(path_.string()), " already holds a run (it has ",
                                file.filename().string(), "); choose another --out"));
      }
    }
    os::try_writing(config());
    return lock;
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

void RunFolder::require_plain_files() const {
  const auto require_plain = [](const Path& path) {
    std::error_code ignored;
    if (const fs::file_status status = fs::symlink_status(path, ignored);
        fs::is_symlink(status) || fs::is_other(status)) {
      throw InputError(concat(quote(path.string()),
                              " is a link or a special file, which Hone does not write through"));
    }
  };
  for (const Path& path :
       {metrics(), evaluations(), monitor(), events(), snapshots(), ranks(), before_resume()}) {
    require_plain(path);
  }
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(ranks(), ignored)) {
    require_plain(entry.path());
  }
}

RunFolder::Path RunFolder::checkpoint_part(int rank, std::int64_t step) const {
  return ranks() / std::to_string(rank) / concat(step, ".safetensors");
}

RunFolder::Path RunFolder::snapshot(std::int64_t step) const {
  return snapshots() / concat(step, ".safetensors");
}

std::vector<std::int64_t> RunFolder::snapshot_steps() const {
  std::vector<std::int64_t> steps;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(snapshots(), ignored)) {
    const std::int64_t step = parse_integer(entry.path().stem().string()).value_or(-1);
    if (step >= 0 && entry.path() == snapshot(step)) {
      steps.push_back(step);
    }
  }
  std::ranges::sort(steps);
  return steps;
}

std::int64_t RunFolder::nearest_snapshot(std::int64_t step) const {
  const std::vector<std::int64_t> steps = snapshot_steps();
  if (steps.empty()) {
    throw InputError(quote(path_.string()) +
                     " has no snapshots; train with --set snapshot_every=N");
  }
  return std::ranges::min(steps, {}, [step](std::int64_t at) { return std::abs(at - step); });
}

}  // namespace hone
