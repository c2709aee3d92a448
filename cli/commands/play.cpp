#include <hone/core/error.hpp>
#include <iostream>

#include "cli/commands/commands.hpp"
#include "cli/common/subject.hpp"
#include "cli/games/terminal_game.hpp"
#include "core/base/text.hpp"
#include "core/eval/score.hpp"
#include "core/games/game_factory.hpp"
#include "core/io/config.hpp"
#include "viz/window/board_viewer.hpp"
#include "viz/window/viewer.hpp"

namespace hone {
namespace {

class PlayCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    env_.declare(flags);
    opponent_.declare(flags, usual_rival);
    policy_.declare(flags);
    flags.text("--side", "SIDE", side_, "In a game: first or second; first unless given");
    flags.toggle("--terminal", terminal_, "In a game: type moves, as where there is no display");
    compute_.declare(flags);
  }

  int run() override {
    const auto [id, env] = env_.load();
    allow_run_players(*env, id,
                      {compute_.resolve(), opponent_.simulations,
                       [this](const RunFolder& run) { return policy_.choose(run).path; }});
    opponent_.check(*env, id, false);
    const std::string rival = as_game(*env) != nullptr && is_set("env.eval_opponents")
                                  ? usual_opponent(*env)
                                  : usual_rival;
    const std::string who = opponent_.who.empty() ? rival : opponent_.who;
    if ((policy_.best || policy_.at || compute_.places_networks()) &&
        GameFactory::is_built_in(who)) {
      throw InputError("--best, --at, --backend and --device need a run folder as the --opponent");
    }
    if (const GameFactory* game = as_game(*env)) {
      play_game(*game, id, who);
      return 0;
    }
    if (!side_.empty() || terminal_) {
      throw InputError("--side and --terminal need a board game, not " + id);
    }
    if (env->spec().controls.empty()) {
      throw InputError(id + " has no keys to play it with: its EnvSpec names no controls");
    }
    Stage stage(*env, nullptr, {id, "you"}, env_.seed.value_or(0));
    Viewer(*open_window(), stage, {.human = true}).run();
    return 0;
  }

 private:
  static constexpr const char* usual_rival = "mcts:10000";

  // A person's game has defaults of its own: a strong opponent, and no random opening.
  bool is_set(std::string_view key) const {
    return find_assignment(parse_sets(env_.sets), key) != nullptr;
  }

  void play_game(const GameFactory& game, const std::string& id, const std::string& who) const {
    const std::string side = side_.empty() ? "first" : lower_case(side_);
    if (side != "first" && side != "second") {
      throw InputError("--side takes first or second, not " + quote(side_));
    }
    BoardStage stage(*game.start(), id, {{{"you", nullptr}, {who, game.player(who)}}},
                     env_.seed.value_or(0),
                     is_set("env.eval_opening_moves") ? game.opening_against(who) : 0);
    if (side == "second") {
      stage.swap_seats();
    }
    if (terminal_ || !can_open_window()) {
      play_in_terminal(stage, std::cin, std::cout);
    } else {
      BoardViewer(*open_window(), stage).run();
    }
  }

  EnvFlags env_;
  OpponentFlags opponent_;
  PolicyFlags policy_;
  std::string side_;
  bool terminal_ = false;
  ComputeFlags compute_;
};

}  // namespace

std::unique_ptr<Command> play_command() {
  return std::make_unique<PlayCommand>();
}

}  // namespace hone
