#include "cli/commands.hpp"
#include "cli/training.hpp"
#include "core/trainer.hpp"

namespace hone {
namespace {

class ResumeCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("RUN", "", run_, "A run folder");
    flags.text("--env", "ENV", training_.env, "The plug-in or Python module that it trains on");
    training_.declare(flags);
  }

  int run() override {
    const RunFolder folder = RunFolder::existing(run_);
    os::File lock = os::File::lock_folder(folder.path());
    const auto hand_over = [&] { return HeldFolder{folder, std::move(lock)}; };
    return train(*experiment_of(folder, training_.env), training_, {has_begun(folder), hand_over});
  }

 private:
  std::string run_;
  TrainingFlags training_;
};

}  // namespace

std::unique_ptr<Command> resume_command() {
  return std::make_unique<ResumeCommand>();
}

}  // namespace hone
