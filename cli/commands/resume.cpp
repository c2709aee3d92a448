#include "cli/commands/commands.hpp"
#include "cli/training/training.hpp"
#include "core/run/session_core.hpp"

namespace hone {
namespace {

class ResumeCommand final : public Command {
 public:
  explicit ResumeCommand(Team& team) : team_(team) {}

  bool shares_work() const override { return true; }
  void declare(Flags& flags) override {
    flags.text("RUN", "", run_, "A run folder");
    flags.text("--env", "ENV", training_.env, "The plug-in or Python module that it trains on");
    training_.declare(flags);
  }

  int run() override {
    const RunFolder folder = RunFolder::existing(run_);
    std::optional<os::FolderLock> lock;
    if (team_.leads()) {
      lock.emplace(folder.path());
    }
    const bool begun = team_.any(team_.leads() && has_begun(folder));
    const auto hand_over = [&] { return HeldFolder{folder, std::move(*lock)}; };
    return train(*experiment_of(folder, training_.env), training_, team_, {begun, hand_over});
  }

 private:
  Team& team_;
  std::string run_;
  TrainingFlags training_;
};

}  // namespace

std::unique_ptr<Command> resume_command(Team& team) {
  return std::make_unique<ResumeCommand>(team);
}

}  // namespace hone
