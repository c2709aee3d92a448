#pragma once

#include <cstdint>

namespace hone::mujoco {

// While one exists, MuJoCo's errors on this thread are exceptions and its warnings are Hone's.
// Left alone, MuJoCo would end the process and write a log file into the current folder. A program
// that uses MuJoCo itself keeps its own handler at all other times.
class MessageScope {
 public:
  enum class Warnings : std::uint8_t { shown, hidden };

  explicit MessageScope(Warnings warnings = Warnings::shown);
  MessageScope(const MessageScope&) = delete;
  MessageScope& operator=(const MessageScope&) = delete;
  ~MessageScope();

  Warnings warnings() const { return warnings_; }

 private:
  Warnings warnings_;
  const MessageScope* outer_;
};

}  // namespace hone::mujoco
