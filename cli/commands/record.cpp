#include <iostream>

#include "cli/commands/commands.hpp"
#include "cli/common/subject.hpp"
#include "core/io/json.hpp"
#include "viz/record/recorder.hpp"

namespace hone {
namespace {

class RecordCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    subject_.declare(flags, true);
    flags.text("-o,--output", "FILE", output_, "A .png, .gif or .mp4 file", true);
    flags.count("--episodes", episodes_, 1, 1000, "Episodes in a GIF or MP4; 1 unless given");
    flags.count("--steps", steps_, 0, unbounded, "Stop after N steps; a PNG shows that step");
    flags.positive("--speed", "FACTOR", speed_, "Play this many times as fast as real time");
    flags.text("--size", "WxH", size_, "Size in pixels");
    flags.toggle("--no-panel", no_panel_, "Draw only the environment");
    flags.toggle("--json", json_, "Print the result as one JSON object");
  }

  int run() override {
    const RecordOptions options{static_cast<int>(episodes_.value_or(1)), steps_, parse_size(size_),
                                speed_.value_or(1), !no_panel_};
    Subject subject = subject_.load_player_or_env();
    const auto record_stage = [&](auto stage) { return record(stage, output_, options); };
    const int frames = subject.opponent.empty() ? record_stage(subject.stage())
                                                : record_stage(subject.board_stage());
    std::cout << (json_ ? json_text({{"file", output_}, {"frames", frames}}) : "Wrote " + output_)
              << '\n';
    return 0;
  }

 private:
  SubjectFlags subject_;
  std::string output_;
  std::optional<std::int64_t> episodes_;
  std::optional<std::int64_t> steps_;
  std::optional<double> speed_;
  std::string size_;
  bool no_panel_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> record_command() {
  return std::make_unique<RecordCommand>();
}

}  // namespace hone
