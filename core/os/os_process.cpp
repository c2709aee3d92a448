#include "core/os/os_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <hone/core/error.hpp>
#include <system_error>
#include <thread>
#include <utility>

#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"

namespace hone::os {
namespace {

// A pipe to a servant, which ends with this process even if kill -9 ends that.
constexpr int lifeline_descriptor = 63;

Process::Transfer transfer_error() {
  return errno == EAGAIN ? Process::Transfer::timed_out : Process::Transfer::closed;
}

// The error number, or 0. `lifeline` is -1 for a tool.
int spawn(std::vector<std::string>& arguments, int input, int lifeline, int& id) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (lifeline >= 0) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, lifeline, lifeline_descriptor);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  }
  const int error = posix_spawnp(&id, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// It stays a zombie, so that its number and its group's are not given to another.
bool has_ended(int id) {
  siginfo_t info{};
  return waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void await_end(int id, double seconds) {
  for (const Stopwatch watch; !has_ended(id) && watch.seconds() < seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

// A socket in place of a pipe, since writing to it can be kept from raising SIGPIPE.
Process::Process(std::vector<std::string> arguments, Kind kind) {
  std::array ends{-1, -1};
  std::array lifeline{-1, -1};
  const bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 &&
                         (kind == Kind::tool || pipe2(lifeline.data(), O_CLOEXEC) == 0);
  const int error = connected ? spawn(arguments, ends[0], lifeline[0], id_) : errno;
  close(ends[0]);
  close(lifeline[0]);
  if (error != 0) {
    close(ends[1]);
    close(lifeline[1]);
    throw InputError(
        concat("cannot start ", arguments[0], ": ",
               error == ENOENT ? "it is not installed" : std::generic_category().message(error)));
  }
  socket_ = ends[1];
  lifeline_ = lifeline[1];
}

void Process::set_patience(double seconds) const {
  const auto micros = std::max<std::int64_t>(static_cast<std::int64_t>(seconds * 1e6), 1);
  const timeval patience{micros / 1'000'000, micros % 1'000'000};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

Process::Transfer Process::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return transfer_error();
    }
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return Transfer::done;
}

Process::Transfer Process::read(std::string& bytes) const {
  std::array<char, 1U << 16U> chunk;
  // Waking a thread can take as long as a quick answer does, so it stays awake for a while.
  constexpr double awake_seconds = 500e-6;
  for (const Stopwatch watch;; std::this_thread::yield()) {
    const bool waits = watch.seconds() > awake_seconds;
    const ssize_t got = recv(socket_, chunk.data(), chunk.size(), waits ? 0 : MSG_DONTWAIT);
    if (got >= 0) {
      bytes.append(chunk.data(), got);
      return got > 0 ? Transfer::done : Transfer::closed;
    }
    if (errno != EINTR && (waits || errno != EAGAIN)) {
      return transfer_error();
    }
  }
}

std::string Process::finish(double grace_seconds) {
  if (socket_ < 0) {
    return "had already ended";
  }
  close(std::exchange(socket_, -1));
  if (lifeline_ >= 0) {
    await_end(id_, grace_seconds);
    close(lifeline_);
    await_end(id_, 5);
    kill(-id_, SIGKILL);
  }
  int status = 0;
  if (waitpid(id_, &status, 0) != id_) {
    return "was lost";
  }
  if (WIFSIGNALED(status)) {
    return concat("was ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
  }
  return WEXITSTATUS(status) == 0 ? "" : concat("exited with status ", WEXITSTATUS(status));
}

}  // namespace hone::os
