#include <hone/core/evaluate.hpp>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/subject.hpp"
#include "cli/training.hpp"

namespace hone {
namespace {

class EvalCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    subject_.declare(flags, false);
    flags.count("--episodes", episodes_, 1, 10'000'000, "Episodes to play; 100 unless given");
    flags.toggle("--json", json_, "Print the result as one JSON object");
  }

  int run() override {
    const Subject subject = subject_.load_run();
    const Evaluation score = evaluate(*subject.policy, *subject.env,
                                      {.episodes = static_cast<int>(episodes_.value_or(100)),
                                       .seed = subject.seed,
                                       .stochastic = subject.stochastic,
                                       .threads = subject_.compute.resolve().threads});
    if (json_) {
      std::cout << json_text(to_json(score)) << '\n';
    } else {
      std::cout << subject.env_id << ", " << subject.player << ": " << score_text(score) << '\n';
    }
    return 0;
  }

 private:
  SubjectFlags subject_;
  std::optional<std::int64_t> episodes_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> eval_command() {
  return std::make_unique<EvalCommand>();
}

}  // namespace hone
