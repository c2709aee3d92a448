#include "cli/commands.hpp"
#include "cli/trainer.hpp"
#include "cli/training.hpp"

namespace hone {
namespace {

class ResumeCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("RUN", "", run_, "A run folder");
    training_.declare(flags);
  }

  int run() override {
    const RunFolder folder = RunFolder::existing(run_);
    os::File lock = os::File::lock_folder(folder.path());
    const auto hand_over = [&] { return HeldFolder{folder, std::move(lock)}; };
    return train(*Experiment::of(folder), training_, {has_begun(folder), hand_over});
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
