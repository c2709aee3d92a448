#pragma once

// The calls to the operating system that the standard library does not cover. A port to another
// system replaces the sources of this folder and the iconv of text_file.cpp.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/limits.hpp"

namespace hone::os {

// The width of the terminal behind stderr, or 0 where stderr is a file or a pipe.
int terminal_columns();
// The value of an environment variable, or "" where it is unset.
std::string environment(const char* name);

// What mpirun, srun or the like has told this process, if it was started by one. HONE_ALONE=1 makes
// it one of one.
struct Launched {
  int processes = 1;
  int rank = 0;
};
Launched launched();

// From now on the first SIGINT, SIGTERM or SIGHUP is only noted, for `stop_signal`. Another one, a
// second or more later, ends the process. A closed pipe or a file-size limit becomes a failed
// write.
void catch_stop_signals();
// The signal that was noted, or 0.
int stop_signal();

// Throws InputError if the file cannot be read or is larger than `largest` bytes.
std::string read_file(const std::filesystem::path& path, std::uint64_t largest);
// Writes the parts one after another to a temporary file, syncs it and renames it to `path`. On
// failure it throws std::system_error and leaves `path` as it was.
void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
inline void replace_file(const std::filesystem::path& path, std::string_view contents) {
  replace_file(path, std::span(&contents, 1));
}

std::filesystem::path temporary_for(const std::filesystem::path& path);
// Throws std::system_error if `replace_file` could not create its temporary file.
void try_writing(const std::filesystem::path& path);

// Loads a shared library for good, and gives the address of one of its symbols, or null. Throws
// InputError if it cannot be loaded.
const void* load_symbol(const std::filesystem::path& library, const char* name);

// The address of a symbol in the libraries that are loaded already, or null.
void* find_symbol(const char* name);

// An open file, closed on destruction. Failures throw std::system_error with its path.
class File {
 public:
  // Opens or creates `path`, and cuts it to its first `keep` bytes.
  static File append_to(const std::filesystem::path& path, std::uint64_t keep);
  // It keeps its contents if `replace_file` replaces `path` meanwhile. Throws InputError if it
  // cannot be read.
  static File for_reading(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  // Fills `bytes` from `offset` on. Any thread may call it.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::string_view bytes);
  // Returns once all that was written is on the disk.
  void sync();
  std::uint64_t size() const { return size_; }

 private:
  File(std::filesystem::path path, int flags);
  [[noreturn]] void fail(const char* verb) const;

  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace hone::os
