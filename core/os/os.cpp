#include "core/os/os.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <hone/core/error.hpp>
#include <system_error>
#include <utility>

#include "core/base/text.hpp"

namespace hone::os {
namespace {

std::atomic<int> noted_signal = 0;
std::atomic<std::int64_t> noted_at_ms = 0;

// Tools such as `timeout` send one signal twice, to the process and to its group. Only a later one
// means that the user has run out of patience.
void note_signal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (noted_signal == 0) {
    noted_at_ms = now_ms;
    noted_signal = signal;
  } else if (now_ms - noted_at_ms >= 1000) {
    _exit(128 + signal);
  }
}

void handle_signal(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

InputError unreadable(const std::filesystem::path& path, const std::string& reason) {
  return InputError{concat("cannot read ", quote(path.string()), ": ", reason)};
}

// `srun --pty bash` leaves its variables to all that is typed into that shell, and gives the shell
// rank 0.
bool is_slurm_task() {
  const bool has_process_manager = !(environment("PMI_SIZE") + environment("PMIX_RANK")).empty();
  return parse_integer(environment("SLURM_TASK_PID")) == getpid() ||
         parse_integer(environment("SLURM_PROCID")).value_or(0) > 0 ||
         (has_process_manager && environment("SLURM_PTY_PORT").empty());
}

}  // namespace

int terminal_columns() {
  if (isatty(STDERR_FILENO) == 0) {
    return 0;
  }
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Launched launched() {
  const auto read = [](const char* size, const char* rank) {
    return Launched{static_cast<int>(parse_integer(environment(size)).value_or(1)),
                    static_cast<int>(parse_integer(environment(rank)).value_or(0))};
  };
  const auto is_set = [](const char* name) { return !environment(name).empty(); };
  if (environment("HONE_ALONE") == "1") {
    return {};
  }
  // Slurm's variables come last, since under mpirun they describe its helper processes.
  if (is_set("OMPI_COMM_WORLD_SIZE")) {
    return read("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK");
  }
  const bool is_from_mpiexec = is_set("MPI_LOCALNRANKS");
  if (!is_from_mpiexec && !is_slurm_task()) {
    return {};
  }
  return is_set("PMI_SIZE") ? read("PMI_SIZE", "PMI_RANK")
                            : read("SLURM_STEP_NUM_TASKS", "SLURM_PROCID");
}

void catch_stop_signals() {
  handle_signal(SIGINT, note_signal);
  handle_signal(SIGTERM, note_signal);
  if (struct sigaction old{}; sigaction(SIGHUP, nullptr, &old) == 0 && old.sa_handler != SIG_IGN) {
    handle_signal(SIGHUP, note_signal);  // unless nohup has asked to go on
  }
  handle_signal(SIGPIPE, SIG_IGN);
  handle_signal(SIGXFSZ, SIG_IGN);
}

int stop_signal() {
  return noted_signal;
}

std::string read_file(const std::filesystem::path& path, std::uint64_t largest) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    throw unreadable(path, std::generic_category().message(errno));
  }
  // A pipe has no size, and a log may grow meanwhile, so the size is only the first guess.
  std::error_code no_size;
  const std::uint64_t size = std::filesystem::file_size(path, no_size);
  std::string contents;
  constexpr std::uint64_t chunk = 1U << 16U;
  for (std::uint64_t more = no_size ? chunk : size + 1; stream; more = chunk) {
    const std::size_t used = contents.size();
    if (used > largest || (!no_size && size > largest)) {
      throw unreadable(path, "it is larger than " + bytes_text(static_cast<double>(largest)));
    }
    contents.resize(used + more);
    stream.read(contents.data() + used, static_cast<std::streamsize>(more));
    contents.resize(used + stream.gcount());
  }
  if (stream.bad()) {
    throw unreadable(path, std::generic_category().message(errno));
  }
  return contents;
}

std::filesystem::path temporary_for(const std::filesystem::path& path) {
  return path.string() + ".partial";
}

void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  const std::filesystem::path temporary = temporary_for(path);
  try {
    std::filesystem::remove(temporary);  // a link would lead the writing elsewhere
    File file = File::append_to(temporary, 0);
    for (const std::string_view part : parts) {
      file.write(part);
    }
    file.sync();
    std::filesystem::rename(temporary, path);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    std::filesystem::remove(temporary, ignored);
    throw std::system_error(error.code(), "cannot write " + quote(path.string()));
  }
}

void try_writing(const std::filesystem::path& path) {
  std::filesystem::remove(temporary_for(path));
  File::append_to(temporary_for(path), 0);
  std::filesystem::remove(temporary_for(path));
}

void* find_symbol(const char* name) {
  return dlsym(RTLD_DEFAULT, name);
}

const void* load_symbol(const std::filesystem::path& library, const char* name) {
  File::for_reading(library);  // for the usual message, where it cannot be read
  // A bare name would be searched for among the system's libraries.
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw InputError(concat("cannot load ", quote(library.string()), ": ", dlerror()));
  }
  return dlsym(handle, name);
}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail("open");
  }
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      size_(other.size_) {}

File::~File() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

File File::append_to(const std::filesystem::path& path, std::uint64_t keep) {
  File file(path, O_WRONLY | O_CREAT | O_APPEND);
  file.size_ = std::min<std::uint64_t>(keep, std::filesystem::file_size(path));
  if (ftruncate(file.descriptor_, static_cast<off_t>(file.size_)) != 0) {
    file.fail("write");
  }
  return file;
}

File File::for_reading(const std::filesystem::path& path) try {
  File file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (fstat(file.descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    throw unreadable(path, "it is not a regular file");
  }
  file.size_ = status.st_size;
  return file;
} catch (const std::system_error& error) {
  throw unreadable(path, error.code().message());
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got > 0) {
      bytes = bytes.subspan(got);
      offset += got;
    } else if (got == 0) {
      throw unreadable(path_, "it was cut short meanwhile");
    } else if (errno != EINTR) {
      fail("read");
    }
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      size_ += written;
    } else if (errno != EINTR) {
      fail("write");
    }
  }
}

void File::sync() {
  if (fsync(descriptor_) != 0) {
    fail("write");
  }
}

void File::fail(const char* verb) const {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          concat("cannot ", verb, " ", quote(path_.string())));
}

}  // namespace hone::os
