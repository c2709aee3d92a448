// A Stable-Baselines3 log folder: a monitor.csv per environment, and progress.csv where its CSV
// logger was on.

#include "core/sb3_history.hpp"

#include <algorithm>
#include <cmath>
#include <hone/core/error.hpp>

#include "core/log_file.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

// A table with a header row. An empty field has no number.
class CsvRows {
 public:
  // False for the header, and for a row with nothing in it.
  bool read(const LogLine& line) {
    line_ = &line;
    fields_ = split(line.text, ',');
    for (std::string_view& field : fields_) {
      field = trim(field);
      if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) {
        field = field.substr(1, field.size() - 2);
      }
    }
    if (std::ranges::all_of(fields_, &std::string_view::empty)) {
      return false;
    }
    if (names_.empty()) {
      names_.assign(fields_.begin(), fields_.end());
      return false;
    }
    // Further columns of a monitor hold the user's own text, which may have commas in it.
    if (fields_.size() < names_.size() || (fields_.size() > names_.size() && names_.size() <= 3)) {
      line.refuse(concat("expected ", names_.size(), " fields with commas between them, not ",
                         fields_.size()));
    }
    return true;
  }

  const std::vector<std::string>& names() const { return names_; }
  std::optional<double> number(std::size_t column) const { return parse_number(fields_[column]); }

  double require(const std::string& name) const {
    const std::size_t column = std::ranges::find(names_, name) - names_.begin();
    if (column == names_.size()) {
      line_->refuse(
          concat("there is no column ", quote(name), " in the header ", quote(join(names_, ","))));
    }
    const std::optional<double> value = number(column);
    if (!value) {
      line_->refuse(concat(quote(name), " is ", quote(fields_[column]), ", not a number"));
    }
    return *value;
  }

 private:
  const LogLine* line_ = nullptr;
  std::vector<std::string> names_;
  std::vector<std::string_view> fields_;
};

struct MonitoredEpisode {
  double time = 0;  // since 1970
  double reward = 0;
  double length = 0;
};

// A number that was cut short is still a number, so an unfinished row can never be trusted.
bool never_whole(std::string_view /*line*/) {
  return false;
}

// It is a JSON object behind a '#'. A spreadsheet takes that for cells and quotes them anew, so it
// is read without regard to quotes.
void read_monitor_header(const LogLine& line, double& start, History& history) {
  std::string text(line.text);
  std::erase_if(text, [](char letter) {
    return std::string_view("\"#{}").find(letter) != std::string_view::npos;
  });
  for (const std::string_view entry : split(text, ',')) {
    const std::size_t colon = entry.find(':');
    const std::string_view key = trim(entry.substr(0, colon));
    const std::string_view value = trim(entry.substr(colon + 1));
    if (key == "t_start") {
      const std::optional<double> time = parse_number(value);
      if (!time) {
        line.refuse("t_start is " + quote(value) + ", not a number");
      }
      start = *time;
    } else if (key == "env_id" && value != "null" && value != "None") {
      history.settings["env"] = value;
    }
  }
}

// Returns the time at which the monitor started.
double read_monitor(const std::filesystem::path& file, History& history,
                    std::vector<MonitoredEpisode>& episodes) {
  double start = 0;
  CsvRows rows;
  const auto read = [&](const LogLine& line) {
    if (rows.names().empty() && (line.text.starts_with('#') || line.text.starts_with("\"#"))) {
      read_monitor_header(line, start, history);
    } else if (rows.read(line)) {
      episodes.push_back({start + rows.require("t"), rows.require("r"), rows.require("l")});
      if (episodes.back().length < 1) {
        line.refuse("an episode has at least one step");
      }
    }
  };
  read_log(file, read, never_whole);
  return start;
}

// The mean of the last 100 episodes, against the steps of all finished episodes.
void add_monitors(const std::filesystem::path& folder, History& history) {
  std::vector<MonitoredEpisode> episodes;
  double start = INFINITY;
  for (const std::filesystem::path& file : monitor_files(folder)) {
    start = std::min(start, read_monitor(file, history, episodes));
  }
  std::ranges::stable_sort(episodes, {}, &MonitoredEpisode::time);
  constexpr std::size_t window = 100;
  double steps = 0;
  MonitoredEpisode sum;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const MonitoredEpisode dropped = i >= window ? episodes[i - window] : MonitoredEpisode();
    steps += episodes[i].length;
    sum.reward += episodes[i].reward - dropped.reward;
    sum.length += episodes[i].length - dropped.length;
    const auto count = static_cast<double>(std::min(i + 1, window));
    const double seconds = episodes[i].time - start;
    history.metrics["rollout/ep_rew_mean"].push_back({steps, seconds, sum.reward / count});
    history.metrics["rollout/ep_len_mean"].push_back({steps, seconds, sum.length / count});
  }
}

// Its evaluation rows carry no time, so they take that of the row before.
void add_progress(const std::filesystem::path& file, History& history) {
  std::map<std::string, std::vector<Reading>> metrics;
  double seconds = 0;
  CsvRows rows;
  const auto read = [&](const LogLine& line) {
    if (!rows.read(line)) {
      return;
    }
    const std::vector<std::string>& names = rows.names();
    const std::size_t clock = std::ranges::find(names, "time/time_elapsed") - names.begin();
    seconds = clock < names.size() ? rows.number(clock).value_or(seconds) : 0;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (const std::optional<double> value = rows.number(column)) {
        metrics[names[column]].push_back({rows.require("time/total_timesteps"), seconds, *value});
      }
    }
  };
  read_log(file, read, never_whole);
  history.metrics.merge(metrics);
}

}  // namespace

std::vector<std::filesystem::path> monitor_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().string().ends_with("monitor.csv")) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

History read_sb3_history(const std::filesystem::path& folder) {
  History history{folder, {{"agent", "Stable-Baselines3"}}};
  add_monitors(folder, history);
  if (std::filesystem::exists(folder / "progress.csv")) {
    add_progress(folder / "progress.csv", history);
  }
  return history;
}

}  // namespace hone
