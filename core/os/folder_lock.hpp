#pragma once

#include <filesystem>

namespace hone::os {

// Holds a folder against other processes, for as long as it lives. It locks a file named ".lock" in
// the folder, since NFS passes locks on to other hosts only for regular files.
class FolderLock {
 public:
  // Throws InputError if another process has the folder, or if it cannot be written.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(FolderLock&& other) noexcept;
  FolderLock& operator=(FolderLock&&) = delete;
  ~FolderLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace hone::os
