#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}

namespace hone {

// The arguments of one command. CLI11 is slow to compile, so only flags.cpp includes it.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  // A `name` without dashes is a positional argument, which is required. `value` names what an
  // option takes in the help, as in "FILE".
  void text(const std::string& name, const std::string& value, std::string& target,
            const std::string& help, bool required = false);
  // May be repeated.
  void texts(const std::string& name, const std::string& value, std::vector<std::string>& target,
             const std::string& help);
  // Takes "1e6" and "100_000" too.
  void count(const std::string& name, std::optional<std::int64_t>& target, std::int64_t least,
             std::int64_t most, const std::string& help);
  void positive(const std::string& name, const std::string& value, std::optional<double>& target,
                const std::string& help);
  void toggle(const std::string& name, bool& target, const std::string& help);

 private:
  CLI::App& app_;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  // Returns the exit status.
  virtual int run() = 0;
  // Whether several processes can run it together.
  virtual bool shares_work() const { return false; }
};

struct CommandEntry {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

// Runs the command that `arguments` name, or prints help. Throws InputError on bad arguments.
int dispatch(const std::vector<CommandEntry>& commands, std::vector<std::string> arguments,
             int processes);

}  // namespace hone
