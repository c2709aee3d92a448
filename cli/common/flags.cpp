#include "cli/common/flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <hone/core/error.hpp>
#include <limits>

#include "core/base/text.hpp"

namespace hone {
namespace {

// CLI11 does not suggest a name, and blames a stray value for a misspelt option.
void refuse_unknown_options(const CLI::App& command, const std::vector<std::string>& unused) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      known.push_back("--" + name);
    }
  }
  const bool has_settings = command.get_option_no_throw("--set") != nullptr;
  const std::string advice = concat(has_settings ? "a setting is given as --set KEY=VALUE; " : "",
                                    "see hone ", command.get_name(), " --help");
  for (const std::string& argument : unused) {
    if (argument.starts_with('-') && argument != "--") {
      throw InputError(
          unknown_name("option", argument.substr(0, argument.find('=')), known, advice));
    }
  }
}

}  // namespace

void Flags::text(const std::string& name, const std::string& value, std::string& target,
                 const std::string& help, bool required) {
  const auto store = [&target, name](const CLI::results_t& words) {
    if (words.back().empty()) {
      throw InputError(name + " cannot be empty");
    }
    target = words.back();
    return true;
  };
  app_.add_option(name, CLI::callback_t(store), help)
      ->type_name(value)
      ->required(required || !name.starts_with('-'));
}

void Flags::texts(const std::string& name, const std::string& value,
                  std::vector<std::string>& target, const std::string& help) {
  const bool positional = !name.starts_with('-');
  app_.add_option(name, target, help)
      ->type_name(value)
      ->required(positional)
      ->allow_extra_args(positional);
}

void Flags::count(const std::string& name, std::optional<std::int64_t>& target, std::int64_t least,
                  std::int64_t most, const std::string& help) {
  const auto store = [=, &target](const CLI::results_t& words) {
    const std::string& given = words.back();
    target = parse_integer(given);
    if (!target || *target < least || *target > most) {
      const bool open = most == std::numeric_limits<std::int64_t>::max();
      throw InputError(concat(name, " takes a whole number from ", least,
                              open ? "" : concat(" to ", most), ", not ", quote(given)));
    }
    return true;
  };
  app_.add_option(name, CLI::callback_t(store), help)->type_name("N");
}

void Flags::positive(const std::string& name, const std::string& value,
                     std::optional<double>& target, const std::string& help) {
  const auto store = [name, &target](const CLI::results_t& words) {
    const std::string& given = words.back();
    target = parse_number(given);
    if (!target || *target < 0.01 || *target > 1e9) {
      throw InputError(concat(name, " takes a number from 0.01 to 1e9, not ", quote(given)));
    }
    return true;
  };
  app_.add_option(name, CLI::callback_t(store), help)->type_name(value);
}

void Flags::toggle(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
}

int dispatch(const std::vector<CommandEntry>& commands, std::vector<std::string> arguments,
             int processes) {
  CLI::App app("Hone trains reinforcement-learning agents and shows them at work.", "hone");
  app.set_version_flag("--version", "hone " HONE_VERSION);
  app.require_subcommand(1);
  std::vector<std::string> names;
  for (const CommandEntry& entry : commands) {
    Flags flags(*app.add_subcommand(entry.name, entry.summary));
    entry.command->declare(flags);
    names.push_back(entry.name);
  }
  if (arguments.empty() || arguments[0] == "help") {
    arguments = {arguments.size() > 1 ? arguments[1] : "--help", "--help"};
  }
  const auto chosen = std::ranges::find(commands, arguments[0], &CommandEntry::name);
  if (chosen == commands.end() && !arguments[0].starts_with('-')) {
    throw InputError(unknown_name("command", arguments[0], names));
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (chosen == commands.end()) {
      throw InputError("start with a command: " + join(names, ", "));
    }
    refuse_unknown_options(*app.get_subcommand(chosen->name), app.remaining(true));
    throw InputError(concat(error.what(), "; see hone ", chosen->name, " --help"));
  }
  const CommandEntry& entry =
      *std::ranges::find(commands, app.get_subcommands()[0]->get_name(), &CommandEntry::name);
  if (processes > 1 && !entry.command->shares_work()) {
    throw InputError(entry.name + " takes one process; run it without mpirun");
  }
  return entry.command->run();
}

}  // namespace hone
