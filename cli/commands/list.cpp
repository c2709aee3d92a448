#include <iostream>

#include "agents/api/registry.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/names.hpp"
#include "core/base/text.hpp"
#include "core/env/task_family.hpp"
#include "core/io/json.hpp"
#include "envs/api/registry.hpp"

namespace hone {
namespace {

class ListCommand final : public Command {
 public:
  void declare(Flags& flags) override { flags.toggle("--json", json_, "Print one JSON object"); }

  int run() override {
    Json result;
    std::string report = "Agents\n";
    for (const AgentEntry& agent : builtin_agents()) {
      result["agents"].push_back({{"name", agent.name}, {"summary", agent.summary}});
      report += concat("  ", align_left(agent.name, 11), agent.summary, "\n");
    }
    report += "\nEnvironments, with the agents that have a preset for them\n";
    const auto add_env = [&](const char* key, std::string_view name, std::string_view summary,
                             const EnvFactory& env) {
      std::vector<std::string_view> tuned;
      for (const AgentEntry& agent : builtin_agents()) {
        if (!find_preset(agent, name, family_of(env)).empty()) {
          tuned.push_back(agent.name);
        }
      }
      result[key].push_back({{"name", name}, {"summary", summary}, {"presets", tuned}});
      report += concat("  ", align_left(name, 31), summary,
                       tuned.empty() ? "" : " (" + join(tuned, " ") + ")", "\n");
    };
    for (const EnvEntry& env : builtin_envs()) {
      add_env("envs", env.id, env.summary, *env.factory());
    }
    const OpenedEnv any_game = open_env("atari:GAME");
    add_env("families", any_game.id, any_game.summary, *any_game.factory);
    // `describe` needs Python for a game's spaces.
    Settings options;
    any_game.factory->declare(options);
    std::ranges::transform(options.all(), std::back_inserter(result["families"][0]["settings"]),
                           describe_setting);
    report +=
        "\nName a task of your own as gym:ID, as pettingzoo:MODULE, or by the path of a plug-in\n";
    std::cout << (json_ ? json_text(result) + '\n' : report);
    return 0;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> list_command() {
  return std::make_unique<ListCommand>();
}

}  // namespace hone
