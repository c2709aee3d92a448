#include <hone/core/error.hpp>

#include "cli/commands.hpp"
#include "cli/subject.hpp"
#include "viz/window/viewer.hpp"

namespace hone {
namespace {

class PlayCommand final : public Command {
 public:
  void declare(Flags& flags) override { env_.declare(flags); }

  int run() override {
    const auto [id, env] = env_.load();
    if (env->spec().controls.empty()) {
      throw InputError(id + " has no keys to play it with");
    }
    Stage stage(*env, nullptr, {id, "you"}, env_.seed.value_or(0));
    Viewer(*open_window(), stage, {.human = true}).run();
    return 0;
  }

 private:
  EnvFlags env_;
};

}  // namespace

std::unique_ptr<Command> play_command() {
  return std::make_unique<PlayCommand>();
}

}  // namespace hone
