#include "core/io/config.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <set>
#include <sstream>

#include "core/base/overloaded.hpp"
#include "core/base/text.hpp"
#include "core/io/format.hpp"
#include "core/io/json.hpp"
#include "core/io/release_0_1.hpp"
#include "core/io/text_file.hpp"

namespace hone {
namespace {

constexpr int deepest_config = 8;
constexpr std::size_t longest_key = 200;
// After each, the parser looks through all its siblings.
constexpr int most_objects = 40'000;

// Turns the parser's events into assignments. It works on events, not on the parsed object, because
// only they show a repeated key and the line that a key is on.
class ConfigReader {
 public:
  ConfigReader(std::string_view text, std::string origin, std::string table = "")
      : text_(text),
        stream_(std::string(text)),
        origin_(std::move(origin)),
        table_(std::move(table)) {}

  std::vector<Assignment> read() {
    SortedJson root;
    try {
      const auto listen = [this](int depth, Event event, const SortedJson& value) {
        on_event(depth, event, value);
        return true;
      };
      root = SortedJson::parse(stream_, listen, true, true);
    } catch (const SortedJson::exception& error) {
      // Its message is "[code] parse error at line L, column C: cause".
      const std::string_view message = error.what();
      const std::size_t cause = std::min(message.find("syntax"), message.find("number overflow"));
      fail("not valid JSON: " + quote(message.substr(cause < message.size() ? cause : 0)));
    }
    if (!root.is_object()) {
      throw InputError(origin_ + R"(: expected an object of settings, such as {"gamma": 0.99})");
    }
    return std::move(assignments_);
  }

 private:
  using Event = SortedJson::parse_event_t;

  void on_event(int depth, Event event, const SortedJson& value) {
    if (depth > deepest_config) {
      fail("nested too deeply");
    }
    if (event == Event::object_start && ++objects_ > most_objects) {
      fail("there are over " + with_commas(most_objects) + " objects");
    }
    if (event == Event::key && value.get_ref<const std::string&>().size() > longest_key) {
      fail(concat("a key is longer than ", longest_key, " bytes"));
    }
    if (follow_table(depth, event)) {
      return;
    }
    open_lists_ += event == Event::array_start ? 1 : 0;
    open_lists_ -= event == Event::array_end ? 1 : 0;
    if (open_lists_ > 0 || depth == 0) {
      return;
    }
    if (event == Event::key) {
      path_.resize(depth - 1);
      path_.push_back(value);
      key_place_ = place();
    } else if (event == Event::value || event == Event::array_end ||
               (event == Event::object_end && value.empty())) {
      const std::string key = join(path_, ".");
      if (!seen_.insert(key).second) {
        throw InputError(concat(key_place_, ": ", quote(key), " is given twice"));
      }
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      if (key != "env" || !value.is_object()) {
        assignments_.push_back({key, text, key_place_});
      }
    }
  }

  // True for the table's own brackets.
  bool follow_table(int depth, Event event) {
    const bool is_bracket = event == Event::array_start || event == Event::array_end;
    if (depth == 1 && is_bracket && !path_.empty() && path_[0] == table_ && !table_.empty()) {
      if (event == Event::array_start && !seen_.insert(table_).second) {
        fail(quote(table_) + " is given twice");
      }
      in_table_ = event == Event::array_start;
      return true;
    }
    if (in_table_ && depth == 2 && open_lists_ == 0 && event != Event::object_end) {
      path_ = {table_, std::to_string(table_rows_++)};
      key_place_ = place();
    }
    return false;
  }

  std::string place() {
    const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    const std::size_t end = std::max<std::streamoff>(read - 1, 0);
    line_ += std::ranges::count(text_.substr(counted_, end - counted_), '\n');
    counted_ = end;
    return concat(origin_, ", line ", line_);
  }

  [[noreturn]] void fail(const std::string& cause) { throw InputError(place() + ": " + cause); }

  std::string_view text_;
  std::istringstream stream_;
  std::string origin_;
  std::string table_;
  bool in_table_ = false;
  int table_rows_ = 0;
  int objects_ = 0;
  std::size_t counted_ = 0;
  std::int64_t line_ = 1;
  int open_lists_ = 0;
  std::vector<std::string> path_;
  std::string key_place_;
  std::set<std::string> seen_;
  std::vector<Assignment> assignments_;
};

}  // namespace

Config parse_config(std::string_view text, const std::string& origin) {
  Config config;
  for (Assignment& assignment : ConfigReader(text, origin).read()) {
    if (assignment.key == "agent") {
      config.agent = assignment.text;
    } else if (assignment.key == "env") {
      config.env = assignment.text;
    } else if (assignment.key != "format_version") {
      config.assignments.push_back(std::move(assignment));
    } else if (const std::string problem = version_problem(assignment.text); !problem.empty()) {
      throw InputError(concat(assignment.origin, ": ", problem));
    }
  }
  return config;
}

std::vector<Assignment> parse_entries(std::string_view text, const std::string& origin,
                                      const std::string& table) {
  return ConfigReader(text, origin, table).read();
}

Config read_config(const std::filesystem::path& path) {
  Config config = parse_config(read_text_file(path, largest_config), path.string());
  keep_network_of_release_0_1(config, path.string());
  return config;
}

Config read_run_config(const std::filesystem::path& path) {
  Config config = read_config(path);
  if (config.agent.empty() || config.env.empty()) {
    throw InputError(path.string() + R"(: a run's config needs an "agent" and an "env")");
  }
  keep_bridge_of_release_0_1(config, path.string());
  return config;
}

const Assignment* find_assignment(const std::vector<Assignment>& assignments,
                                  std::string_view key) {
  const auto found =
      std::ranges::find(assignments.rbegin(), assignments.rend(), key, &Assignment::key);
  return found == assignments.rend() ? nullptr : &*found;
}

Json to_json(const Setting& setting) {
  return std::visit(Overloaded{[&](std::monostate) { return Json(setting.text()); },
                               [&](const std::string& text) {
                                 return setting.takes_list() ? parse_ordered_json(text)
                                                             : Json(text);
                               },
                               [](const auto& value) { return Json(value); }},
                    setting.value());
}

std::string config_text(const std::string& agent, const std::string& env,
                        const Settings& settings) {
  std::vector<std::string> lines;
  const auto add_line = [&](const std::string& key, const Json& value) {
    lines.push_back(concat("  ", json_text(key), ": ", json_text(value)));
  };
  add_line("format_version", format_version);
  add_line("agent", agent);
  add_line("env", env);
  for (const Setting& setting : settings.all()) {
    add_line(setting.name(), to_json(setting));
  }
  return concat("{\n", join(lines, ",\n"), "\n}\n");
}

Assignment parse_assignment(std::string_view text, const std::string& origin) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(concat(origin, " takes KEY=VALUE, not ", quote(text)));
  }
  return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1)), origin};
}

std::vector<Assignment> parse_assignments(const std::vector<std::string>& texts,
                                          const std::string& origin) {
  std::vector<Assignment> assignments;
  assignments.reserve(texts.size());
  for (const std::string& text : texts) {
    assignments.push_back(parse_assignment(text, origin));
  }
  return assignments;
}

}  // namespace hone
