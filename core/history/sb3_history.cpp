// A Stable-Baselines3 log folder: a monitor.csv per environment, and progress.csv where its CSV
// logger was on.

#include "core/history/sb3_history.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <hone/core/error.hpp>
#include <hone/core/step_info.hpp>

#include "core/base/text.hpp"
#include "core/io/csv.hpp"
#include "core/io/json.hpp"
#include "core/io/log_file.hpp"
#include "core/io/text_file.hpp"

namespace hone {
namespace {

// A table with a header row. An empty field has no number.
class CsvRows {
 public:
  // The further columns of a monitor hold the user's own text, which need not be quoted.
  enum class Surplus : std::uint8_t { refused, allowed_after_three };

  explicit CsvRows(Surplus surplus) : surplus_(surplus) {}

  // False for the header, for a row with nothing in it, and within a row of several lines.
  bool read(const LogLine& line) {
    if (!is_within_row_) {
      first_line_.emplace(LogLine{{}, line.file, line.number});
    }
    is_within_row_ = !parser_.read_line(line.text);
    const std::vector<std::string>& fields = parser_.fields();
    if (is_within_row_ || std::ranges::all_of(fields, &std::string::empty)) {
      return false;
    }
    if (names_.empty()) {
      names_ = fields;
      require_commas();
      return false;
    }
    const bool may_exceed = surplus_ == Surplus::allowed_after_three && names_.size() > 3;
    if (fields.size() < names_.size() || (fields.size() > names_.size() && !may_exceed)) {
      first_line_->refuse(concat("expected ", names_.size(),
                                 " fields with commas between them, not ", fields.size()));
    }
    return true;
  }

  // Follows the last line.
  void finish() const {
    if (is_within_row_) {
      first_line_->refuse("a quote is never closed");
    }
  }

  const std::vector<std::string>& names() const { return names_; }
  const std::string& text(std::size_t column) const { return parser_.fields()[column]; }
  std::optional<double> number(std::size_t column) const { return parse_number(text(column)); }

  // The numbers after a monitor's first three columns, with Python's truth values among them.
  StepInfo further_numbers() const {
    StepInfo info;
    // Unquoted text with commas in it has shifted the fields.
    for (std::size_t i = 3; i < names_.size() && parser_.fields().size() == names_.size(); ++i) {
      const bool is_flag = text(i) == "True" || text(i) == "False";
      info.set(names_[i],
               is_flag ? static_cast<double>(text(i) == "True") : number(i).value_or(NAN));
    }
    return info;
  }

  double require(const std::string& name) const {
    const std::size_t column = std::ranges::find(names_, name) - names_.begin();
    if (column == names_.size()) {
      first_line_->refuse(
          concat("there is no column ", quote(name), " in the header ", quote(join(names_, ","))));
    }
    const std::optional<double> value = number(column);
    if (!value) {
      first_line_->refuse(
          concat(quote(name), " is ", quote(parser_.fields()[column]), ", not a number"));
    }
    return *value;
  }

 private:
  // Beside another separator a comma may be a decimal point, so nothing is guessed.
  void require_commas() const {
    for (const auto& [separator, name] :
         {std::pair{';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}}) {
      if (names_.size() == 1 && names_[0].find(separator) != std::string::npos) {
        first_line_->refuse(concat("its columns are separated by ", name,
                                   "; save it with commas between them, and with decimal points"));
      }
    }
  }

  Surplus surplus_;
  CsvParser parser_;
  std::optional<LogLine> first_line_;  // of the row
  bool is_within_row_ = false;
  std::vector<std::string> names_;
};

struct MonitoredEpisode {
  double time = 0;  // since 1970
  double reward = 0;
  double length = 0;
  StepInfo info{};
};

// The sums of the task's own metrics over a window of episodes.
class InfoWindow {
 public:
  // `sign` is 1 for an episode that enters, and -1 for one that leaves.
  void add(const StepInfo& info, int sign) {
    for (const auto& [name, value] : info.entries()) {
      Sum& sum = sums_[name];
      sum.total += sign * value;
      sum.count += sign;
    }
  }

  void report(double steps, double seconds, History& history) const {
    for (const auto& [name, sum] : sums_) {
      if (sum.count > 0 && name != "ep_rew_mean" && name != "ep_len_mean") {
        const std::string tag = name == StepInfo::success ? "success_rate" : name;
        history.metrics["rollout/" + tag].push_back({steps, seconds, sum.total / sum.count});
      }
    }
  }

 private:
  struct Sum {
    double total = 0;
    int count = 0;
  };
  std::map<std::string, Sum> sums_;
};

// A number that was cut short is still a number, so an unfinished row can never be trusted.
bool never_whole(std::string_view /*line*/) {
  return false;
}

// The header is a JSON object behind a '#'. A spreadsheet saves it as a row of cells, and takes the
// quotes off a key that starts one.
std::string monitor_header_json(std::string_view line) {
  std::string text(line);
  if (CsvParser cells; line.starts_with('"') && cells.read_line(line)) {
    text.clear();
    for (const std::string& cell : cells.fields()) {
      text +=
          cell.starts_with("env_id:") ? concat(R"("env_id")", cell.substr(cell.find(':'))) : cell;
      text += ',';
    }
  }
  return text.substr(1, text.rfind('}'));
}

void read_monitor_header(const LogLine& line, double& start, History& history) {
  if (line.text.find('{') == std::string_view::npos) {
    return;  // a comment
  }
  SortedJson header;
  try {
    header = parse_json(monitor_header_json(line.text));
  } catch (const InputError& error) {
    line.refuse(concat("the header's ", error.what()));
  }
  if (header.contains("t_start")) {
    if (!header["t_start"].is_number()) {
      line.refuse("t_start is " + quote(header["t_start"].dump()) + ", not a number");
    }
    start = header["t_start"];
  }
  if (header.contains("env_id") && header["env_id"].is_string() && header["env_id"] != "None") {
    history.settings["env"] = header["env_id"];
  }
}

// Returns the time at which the monitor started.
double read_monitor(const std::filesystem::path& file, History& history,
                    std::vector<MonitoredEpisode>& episodes) {
  double start = 0;
  CsvRows rows(CsvRows::Surplus::allowed_after_three);
  const auto read = [&](const LogLine& line) {
    if (rows.names().empty() && (line.text.starts_with('#') || line.text.starts_with("\"#"))) {
      read_monitor_header(line, start, history);
    } else if (rows.read(line)) {
      episodes.push_back({start + rows.require("t"), rows.require("r"), rows.require("l"),
                          rows.further_numbers()});
      if (episodes.back().length < 1) {
        line.refuse("an episode has at least one step");
      }
    }
  };
  read_log(file, read, never_whole);
  rows.finish();
  return start;
}

// Stable-Baselines has had four names for it. The others are of OpenAI's Baselines, RLlib and
// exports.
std::string steps_column(const std::vector<std::string>& names) {
  constexpr std::array known{"time/total_timesteps",
                             "time/total timesteps",
                             "total_timesteps",
                             "total timesteps",
                             "misc/total_timesteps",
                             "timesteps_total",
                             "global_step",
                             "Step",
                             "step"};
  const auto* found = std::ranges::find_first_of(known, names);
  return found == known.end() ? known[0] : *found;
}

}  // namespace

// The mean of the last 100 episodes, against the steps of all finished episodes.
void add_monitors(const std::vector<std::filesystem::path>& files, History& history) {
  std::vector<MonitoredEpisode> episodes;
  double start = INFINITY;
  for (const std::filesystem::path& file : files) {
    start = std::min(start, read_monitor(file, history, episodes));
  }
  std::ranges::stable_sort(episodes, {}, &MonitoredEpisode::time);
  constexpr std::size_t window = 100;
  double steps = 0;
  MonitoredEpisode sum;
  InfoWindow infos;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const MonitoredEpisode dropped = i >= window ? episodes[i - window] : MonitoredEpisode();
    steps += episodes[i].length;
    sum.reward += episodes[i].reward - dropped.reward;
    sum.length += episodes[i].length - dropped.length;
    const auto count = static_cast<double>(std::min(i + 1, window));
    const double seconds = episodes[i].time - start;
    history.metrics["rollout/ep_rew_mean"].push_back({steps, seconds, sum.reward / count});
    history.metrics["rollout/ep_len_mean"].push_back({steps, seconds, sum.length / count});
    infos.add(dropped.info, -1);
    infos.add(episodes[i].info, 1);
    infos.report(steps, seconds, history);
  }
}

// Its evaluation rows carry no time, so they take that of the row before.
void add_progress(const std::filesystem::path& file, History& history) {
  std::map<std::string, std::vector<Reading>> metrics;
  std::map<std::string, std::string> first_words;
  double seconds = 0;
  CsvRows rows(CsvRows::Surplus::refused);
  const auto read = [&](const LogLine& line) {
    if (!rows.read(line)) {
      return;
    }
    const std::vector<std::string>& names = rows.names();
    const std::size_t clock = std::ranges::find(names, "time/time_elapsed") - names.begin();
    seconds = clock < names.size() ? rows.number(clock).value_or(seconds) : 0;
    const std::string steps = steps_column(names);
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (const std::optional<double> value = rows.number(column)) {
        metrics[names[column]].push_back({rows.require(steps), seconds, *value});
      } else if (!rows.text(column).empty()) {
        first_words.emplace(names[column],
                            concat("line ", line.number, " has ", quote(rows.text(column))));
      }
    }
  };
  read_log(file, read, never_whole);
  rows.finish();
  for (const auto& [name, where] : first_words) {
    if (metrics.contains(name)) {
      warn(concat(file.string(), ": ", where, " for ", quote(name),
                  "; what is no finite number is left out"));
    }
  }
  history.metrics.merge(metrics);
}

bool is_monitor(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, largest_log);
  const std::string_view first = trim(text).substr(0, trim(text).find('\n'));
  return first.starts_with('#') || first.starts_with("\"#") || first.starts_with("r,l,t");
}

}  // namespace hone
