#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hone::os {

// Another program, whose standard input is a socket to this one.
class Process {
 public:
  enum class Kind : bool {
    // It finishes its work once its input ends.
    tool,
    // It must end itself, and whatever it has started, once the pipe at its descriptor 63 ends, as
    // that does with this process. Ctrl-C passes it by, and all that it prints goes to stderr.
    servant,
  };
  enum class Transfer : unsigned char { done, closed, timed_out };

  // Looks for the first argument on the PATH. Throws InputError if it is not there.
  explicit Process(std::vector<std::string> arguments, Kind kind = Kind::tool);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { finish(); }

  // How long `write` and `read` wait. For ever unless set.
  void set_patience(double seconds) const;
  Transfer write(std::string_view bytes) const;
  // Waits for at least one byte, and adds all that have come to `bytes`.
  Transfer read(std::string& bytes) const;

  // Ends its input and waits for it: a servant for at most `grace_seconds`, before its pipe is cut.
  // Empty if it succeeded, and otherwise such as "exited with status 3".
  std::string finish(double grace_seconds = 2);

 private:
  int id_ = 0;
  int socket_ = -1;
  int lifeline_ = -1;
};

}  // namespace hone::os
