#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/os/folder_lock.hpp"
#include "core/os/os.hpp"

namespace hone {

// The names of the files in a run folder.
class RunFolder {
 public:
  using Path = std::filesystem::path;

  explicit RunFolder(Path path) : path_(std::move(path)) {}
  // Throws InputError unless `path` holds a run.
  static RunFolder existing(const Path& path);
  // Makes the first of `stem`_1, `stem`_2, ... that does not exist yet.
  static RunFolder make_numbered(const Path& stem);

  // Makes the folder if need be, and holds it for a new run for as long as the result lives. Throws
  // InputError if it cannot be written or holds any file of a run.
  os::FolderLock claim() const;
  // Throws InputError if going on with the run would write outside its folder.
  void require_plain_files() const;

  const Path& path() const { return path_; }
  Path config() const { return path_ / "config.json"; }
  Path metrics() const { return path_ / "metrics.jsonl"; }
  Path evaluations() const { return path_ / "evaluations.jsonl"; }
  Path monitor() const { return path_ / "monitor.csv"; }
  Path events() const { return path_ / "events.out.tfevents.0.hone"; }
  Path policy() const { return path_ / "policy.safetensors"; }
  Path best() const { return path_ / "best.safetensors"; }
  Path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  Path ranks() const { return path_ / "ranks"; }
  Path checkpoint_part(int rank, std::int64_t step) const;
  Path result() const { return path_ / "result.json"; }
  Path before_resume() const { return path_ / "before-resume"; }
  Path snapshots() const { return path_ / "snapshots"; }
  Path snapshot(std::int64_t step) const;

  // In order.
  std::vector<std::int64_t> snapshot_steps() const;
  // The step of the snapshot that is nearest to `step`. Throws InputError if there is none.
  std::int64_t nearest_snapshot(std::int64_t step) const;

 private:
  Path path_;
};

}  // namespace hone
