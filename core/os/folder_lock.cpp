#include "core/os/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <hone/core/error.hpp>
#include <system_error>
#include <utility>

#include "core/base/text.hpp"

namespace hone::os {
namespace {

// Its last holder may have removed the file between our opening and our locking it.
bool is_still_at(const std::filesystem::path& path, int descriptor) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) != 0 ||
         (lstat(path.c_str(), &named) == 0 && named.st_ino == opened.st_ino);
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder)
    : path_(std::filesystem::absolute(folder) / ".lock") {
  while (descriptor_ < 0) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      const std::string reason = std::generic_category().message(errno);
      throw InputError(concat("cannot write to ", quote(folder.string()), ": ", reason));
    }
    // A file system without locks gives another error, and should not keep anyone from training.
    const bool is_taken = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_taken || !is_still_at(path_, descriptor_)) {
      close(std::exchange(descriptor_, -1));
    }
    if (is_taken) {
      throw InputError(quote(folder.string()) + " is being written by another process");
    }
  }
}

FolderLock::FolderLock(FolderLock&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) {
    unlink(path_.c_str());
    close(descriptor_);
  }
}

}  // namespace hone::os
