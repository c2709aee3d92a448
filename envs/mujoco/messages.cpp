#include "envs/mujoco/messages.hpp"

#include <mujoco/mujoco.h>

#include <atomic>
#include <hone/core/error.hpp>
#include <mutex>
#include <utility>

#include "core/base/text.hpp"

namespace hone::mujoco {
namespace {

thread_local const MessageScope* current_scope = nullptr;
std::atomic<mjfLogHandler> earlier_handler = nullptr;

void handle_message(const mjLogMessage* message) {
  if (current_scope == nullptr) {
    if (const mjfLogHandler handler = earlier_handler) {
      handler(message);
    }
    return;
  }
  const std::string text = concat("MuJoCo: ", join(split(trim(message->subject), '\n'), " "));
  if (message->level == mjLOG_ERROR) {
    throw InputError(text);
  }
  if (message->level == mjLOG_WARNING &&
      current_scope->warnings() == MessageScope::Warnings::shown) {
    warn(text);
  }
}

}  // namespace

MessageScope::MessageScope(Warnings warnings)
    : warnings_(warnings), outer_(std::exchange(current_scope, this)) {
  static std::once_flag once;
  std::call_once(once, [] { earlier_handler = mju_setLogHandler(handle_message); });
}

MessageScope::~MessageScope() {
  current_scope = outer_;
}

}  // namespace hone::mujoco
