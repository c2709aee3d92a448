#include "cli/bench/suite.hpp"

#include <hone/core/error.hpp>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/io/config.hpp"
#include "core/io/json.hpp"
#include "core/io/text_file.hpp"

namespace hone {
namespace {

constexpr std::size_t most_rows = 10'000;

// The files under cli/suites, listed by the build.
const std::map<std::string_view, std::string_view> suite_files{
#include "suites.inc"
};

[[noreturn]] void refuse_entry(const Assignment& entry, const std::string& cause) {
  throw InputError(entry.origin + ": " + cause);
}

// Parses an entry as a setting with that range would be.
template <class Number>
Number number_in(const Assignment& entry, double low = -INFINITY, double high = INFINITY) {
  Number number{};
  Settings settings;
  settings.add(entry.key, number, "").between(low, high);
  settings.apply({entry});
  return number;
}

// The elements of a list, or the one value. With `takes_list`, a list of numbers or of names is one
// value.
std::vector<Assignment> choices_in(const Assignment& entry, bool takes_list = false) {
  SortedJson list;
  try {
    list = parse_json(entry.text);
  } catch (const InputError&) {
    list = entry.text;  // It is a word.
  }
  const auto is_number = [](const SortedJson& element) { return element.is_number(); };
  const bool is_one_list = entry.key == TaskMetrics::keywords_key
                               ? std::ranges::all_of(list, &SortedJson::is_string)
                               : takes_list && std::ranges::all_of(list, is_number);
  if (!list.is_array() || is_one_list) {
    return {entry};
  }
  if (list.empty()) {
    refuse_entry(entry, "the list for " + quote(entry.key) + " is empty");
  }
  std::vector<Assignment> choices;
  for (const SortedJson& element : list) {
    choices.push_back({entry.key, element.is_string() ? element.get<std::string>() : element.dump(),
                       entry.origin});
  }
  return choices;
}

// A row as it is written, before its lists are multiplied out.
class RowReader {
 public:
  explicit RowReader(std::string origin) { row_.origin = std::move(origin); }

  void take(const Assignment& entry) {
    const std::string& key = entry.key;
    if (key == "agent" || key == "env") {
      (key == "agent" ? agents_ : envs_) = choices_in(entry);
    } else if (key == "label" || key == "metric") {
      if (entry.text.starts_with("[\"") || entry.text == "null") {
        refuse_entry(entry, key + " takes one text, not " + quote(entry.text));
      }
      (key == "label" ? row_.label : row_.metric) = entry.text;
    } else if (key == "seeds") {
      row_.seeds = number_in<int>(entry, 1, most_seeds);
    } else if (key == "settings.seed") {
      refuse_entry(entry, "a bench sets the seeds; give \"seeds\", or --first-seed");
    } else if (key.starts_with("settings.")) {
      settings_.push_back({key.substr(key.find('.') + 1), entry.text, entry.origin});
    } else if (key == "reference" || key == "reference.mean") {
      reference_.mean = number_in<double>(entry);
      has_mean_ = true;
    } else if (key == "reference.std") {
      reference_.deviation = number_in<double>(entry, 0);
    } else if (key == "reference.steps") {
      reference_.steps = number_in<std::int64_t>(entry, 1);
    } else if (key != "settings" || entry.text != "{}") {
      refuse_entry(entry, unknown_name("key", key,
                                       {"agent", "env", "label", "settings", "seeds", "metric",
                                        "reference.mean", "reference.std", "reference.steps"}));
    }
  }

  void expand_into(std::vector<SuiteRow>& rows) const {
    if (agents_.empty() || envs_.empty() ||
        (!has_mean_ && (reference_.steps || reference_.deviation > 0))) {
      throw InputError(row_.origin +
                       R"(: a row needs an "agent" and an "env", and a reference its "mean")");
    }
    for (const Assignment& env : envs_) {
      for (const Assignment& agent : agents_) {
        SuiteRow row = row_;
        row.agent = named(agent, [](const std::string& name) { return find_agent(name).name; });
        row.env = named(env, [](const std::string& name) { return open_env(name).id; });
        row.env_name = env.text;
        row.reference = has_mean_ ? std::optional(reference_) : std::nullopt;
        if (row.label.empty() || agents_.size() > 1) {
          row.label += (row.label.empty() ? "" : " ") + row.agent;
        }
        multiply(row, make_experiment(row.agent, row.env_name)->settings, rows);
      }
    }
  }

 private:
  template <class Find>
  static std::string named(const Assignment& entry, Find find) {
    try {
      return std::string(find(entry.text));
    } catch (const InputError& error) {
      refuse_entry(entry, error.what());
    }
  }

  // Adds each combination of the settings that `row` does not have yet.
  void multiply(const SuiteRow& row, Settings& known, std::vector<SuiteRow>& rows) const {
    if (row.settings.size() == settings_.size()) {
      if (rows.size() == most_rows) {
        throw InputError(
            concat(row.origin, ": a suite may have up to ", with_commas(most_rows), " rows"));
      }
      rows.push_back(row);
      return;
    }
    const Assignment& entry = settings_[row.settings.size()];
    const Setting* setting = known.find(entry.key);
    const std::vector<Assignment> choices =
        choices_in(entry, setting != nullptr && setting->takes_list());
    known.apply(choices);
    for (const Assignment& choice : choices) {
      SuiteRow longer = row;
      longer.settings.push_back(choice);
      longer.label += choices.size() > 1 ? concat(" ", choice.key, "=", choice.text) : "";
      multiply(longer, known, rows);
    }
  }

  SuiteRow row_;
  std::vector<Assignment> agents_;
  std::vector<Assignment> envs_;
  std::vector<Assignment> settings_;
  Reference reference_;
  bool has_mean_ = false;
};

std::vector<SuiteRow> parse_suite(std::string_view text, const std::string& origin) {
  int seeds = 5;
  std::vector<RowReader> readers;
  std::string number;
  for (const Assignment& entry : parse_entries(text, origin, "rows")) {
    const std::vector<std::string_view> path = split(entry.key, '.');
    if (entry.key == "seeds") {
      seeds = number_in<int>(entry, 1, most_seeds);
    } else if (path[0] != "rows") {
      refuse_entry(entry, unknown_name("key", entry.key, {"seeds", "rows"}));
    } else if (path.size() < 3 || !parse_integer(path[1])) {
      refuse_entry(entry,
                   R"("rows" is a list of objects such as {"agent": "ppo", "env": "CartPole-v1"})");
    } else {
      if (std::exchange(number, path[1]) != path[1]) {
        readers.emplace_back(entry.origin);
      }
      readers.back().take(
          {entry.key.substr(path[0].size() + path[1].size() + 2), entry.text, entry.origin});
    }
  }
  if (readers.empty()) {
    throw InputError(origin + R"(: a suite needs "rows")");
  }
  std::vector<SuiteRow> rows;
  for (const RowReader& reader : readers) {
    reader.expand_into(rows);
  }
  std::set<std::pair<std::string, std::string>> seen;
  for (SuiteRow& row : rows) {
    row.seeds = row.seeds > 0 ? row.seeds : seeds;
    const TaskMetrics metrics = TaskMetrics::from(row.settings);
    row.score_metric = metrics.score_metric;
    row.metric = row.metric.empty() ? row.score_tag() : row.metric;
    if (row.reference) {
      row.reference->lower_is_better = metrics.direction == TaskMetrics::Direction::minimize;
    }
    if (!seen.emplace(row.env, row.label).second) {
      throw InputError(concat(row.origin, ": ", row.env, " has two rows called ", quote(row.label),
                              "; give one a \"label\""));
    }
  }
  return rows;
}

}  // namespace

std::unique_ptr<Experiment> SuiteRow::experiment(std::int64_t seed) const {
  std::unique_ptr<Experiment> made = make_experiment(agent, env_name);
  made->apply_preset(settings);
  made->run.seed = seed;
  if (reference && reference->steps &&
      std::ranges::count(settings, "steps", &Assignment::key) == 0) {
    made->run.steps = std::min(made->run.steps, *reference->steps);
  }
  return made;
}

Suite load_suite(const std::string& name) {
  if (const auto built_in = suite_files.find(name); built_in != suite_files.end()) {
    const auto recorded = suite_files.find("recorded/" + name);
    return {name, parse_suite(built_in->second, "the suite " + name),
            recorded == suite_files.end() ? "" : recorded->second};
  }
  if (std::error_code ignored; !std::filesystem::exists(name, ignored)) {
    std::vector<std::string_view> names;
    for (const auto& file : suite_files) {
      if (!file.first.starts_with("recorded/")) {
        names.push_back(file.first);
      }
    }
    throw InputError(
        concat("a suite is a JSON file or one of ", join(names, ", "), ", not ", quote(name)));
  }
  return {std::filesystem::path(name).stem().string(),
          parse_suite(read_text_file(name, largest_config), name)};
}

}  // namespace hone
