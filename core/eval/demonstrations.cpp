#include "core/eval/demonstrations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <hone/core/error.hpp>
#include <limits>
#include <map>

#include "core/base/hash.hpp"
#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/io/csv.hpp"
#include "core/io/log_file.hpp"
#include "core/io/text_file.hpp"

namespace hone {
namespace {

// A column that is read, and the numbers that it may hold.
struct Column {
  std::string name;
  double low = -std::numeric_limits<float>::max();
  double high = std::numeric_limits<float>::max();
  bool is_whole = false;
  std::size_t field = 0;
};

// Tasks may leave the bounds of a box that they observe, but no action does.
std::vector<Column> columns_of(const Space& space, std::string_view prefix, bool is_bounded) {
  std::vector<Column> columns;
  for (const Space::Part& part : space.leaves()) {
    for (int i = 0; i < part.space.size(); ++i) {
      Column& column = columns.emplace_back(Column{concat(prefix, part.first + i)});
      column.is_whole = part.space.kind() != Space::Kind::box;
      if (column.is_whole || is_bounded) {
        column.low = std::max<double>(column.low, part.space.low()[i]);
        column.high = std::min<double>(column.high, part.space.high()[i]);
      }
    }
  }
  return columns;
}

std::optional<double> number_in_cell(const std::string& text) {
  if (const std::optional<double> number = parse_number(text)) {
    return number;
  }
  const std::string word = lower_case(text);
  return word == "true" || word == "false" ? std::optional(word == "true" ? 1.0 : 0.0)
                                           : std::nullopt;
}

// The most frequent of the marks that spreadsheets separate fields with, or on a tie a comma.
char separator_in(std::string_view header) {
  return std::ranges::max({',', ';', '\t'}, {},
                          [header](char mark) { return std::ranges::count(header, mark); });
}

// The rows of one file, in the order in which it has them.
class DemonstrationFile {
 public:
  DemonstrationFile(std::filesystem::path path, const EnvSpec& task)
      : path_(std::move(path)),
        task_(task),
        obs_(columns_of(task.observation, "obs_", false)),
        actions_(columns_of(task.action, "action_", true)) {
    for (int i = 0; task.masked && i < task.action.options(); ++i) {
      masks_.push_back({concat("mask_", i), 0, 1, true});
    }
    read_lines(read_text_file(path_, largest_log));
    if (places_.empty()) {
      throw InputError(quote(path_.string()) + " has no steps in it");
    }
  }

  // A spreadsheet may have sorted the rows by any column.
  void append_to(Demonstrations& all) {
    std::ranges::sort(places_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Place& place = places_[i];
      const bool goes_on = i > 0 && places_[i - 1].episode == place.episode;
      if (goes_on && places_[i - 1].step == place.step) {
        line_ = place.line;
        refuse(concat("step ", place.step, " of episode ", place.episode, " is on line ",
                      places_[i - 1].line, " too; keep each recording in a file of its own"));
      }
      if (!goes_on) {
        all.episode_ends.push_back(0);
      }
      const bool follows = goes_on && places_[i - 1].step + 1 == place.step;
      all.history.push_back(follows ? all.history.back() + 1 : 0);
      all.episode_ends.back() = all.rows();
      std::ranges::copy(row_of(rows_.obs, place.row, obs_.size()), std::back_inserter(all.obs));
      std::ranges::copy(row_of(rows_.masks, place.row, masks_.size()),
                        std::back_inserter(all.masks));
      std::ranges::copy(row_of(rows_.actions, place.row, actions_.size()),
                        std::back_inserter(all.actions));
    }
  }

 private:
  struct Place {
    std::int64_t episode = 0;
    std::int64_t step = 0;
    int line = 0;
    std::size_t row = 0;

    auto operator<=>(const Place&) const = default;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    LogLine{{}, path_, line_}.refuse(cause);
  }

  void read_lines(std::string_view text) {
    bool is_within_row = false;
    int number = 0;
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (!is_within_row && trim(line).empty()) {
        continue;
      }
      line_ = is_within_row ? line_ : number;
      if (width_ == 0 && !is_within_row) {
        parser_.set_separator(separator_in(line));
      }
      is_within_row = !parser_.read_line(line);
      if (is_within_row || std::ranges::all_of(parser_.fields(), &std::string::empty)) {
        continue;
      }
      if (width_ == 0) {
        read_header(line);
      } else {
        read_row();
      }
    }
    if (is_within_row) {
      refuse("a quote is never closed");
    }
  }

  void read_header(std::string_view line) {
    width_ = parser_.fields().size();
    std::multimap<std::string, std::size_t> fields;
    for (const std::string& name : parser_.fields()) {
      fields.emplace(lower_case(trim(name)), fields.size());
    }
    const auto locate = [&](Column& column, const std::string& reason) {
      const std::size_t count = fields.count(column.name);
      if (count != 1) {
        refuse(count == 0 ? concat("there is no column ", quote(column.name), reason)
                          : concat("there are ", count, " columns ", quote(column.name)));
      }
      column.field = fields.find(column.name)->second;
    };
    const auto locate_all = [&](std::vector<Column>& columns, const char* prefix,
                                const std::string& fact) {
      for (Column& column : columns) {
        locate(column, ", but the task " + fact);
      }
      if (const std::string next = concat(prefix, columns.size()); fields.contains(next)) {
        refuse(concat("there is a column ", quote(next), ", but the task ", fact));
      }
    };
    locate(episode_, " in the header " + quote(line));
    locate(step_, " in the header " + quote(line));
    locate_all(obs_, "obs_", "observes " + task_.observation.describe());
    locate_all(actions_, "action_", "takes the actions " + task_.action.describe());
    if (task_.masked) {
      locate_all(masks_, "mask_", concat("masks ", masks_.size(), " options"));
    }
  }

  void read_row() {
    if (parser_.fields().size() != width_) {
      refuse(
          concat("expected ", width_, " fields, as in the header, not ", parser_.fields().size()));
    }
    places_.push_back({static_cast<std::int64_t>(number_in(episode_)),
                       static_cast<std::int64_t>(number_in(step_)), line_, places_.size()});
    for (const Column& column : obs_) {
      rows_.obs.push_back(static_cast<float>(number_in(column)));
    }
    for (const Column& column : masks_) {
      rows_.masks.push_back(static_cast<std::uint8_t>(number_in(column)));
    }
    for (const Column& column : actions_) {
      rows_.actions.push_back(static_cast<float>(number_in(column)));
    }
    if (task_.masked) {
      require_legal(std::span(rows_.actions).last(actions_.size()),
                    std::span(rows_.masks).last(masks_.size()));
    }
  }

  double number_in(const Column& column) const {
    const std::string& text = parser_.fields()[column.field];
    const auto refuse_as = [&](const std::string& wanted) {
      refuse(concat(quote(column.name), " is ", text.empty() ? "empty" : quote(text), ", not ",
                    wanted));
    };
    const double number = number_in_cell(text).value_or(NAN);
    if (std::isnan(number)) {
      refuse_as(text.find(',') == std::string::npos
                    ? "a number"
                    : "a number; write it with a decimal point and no commas");
    }
    // A spreadsheet may round an action that lies on a bound.
    const double inside = std::clamp(number, column.low, column.high);
    const double slack = column.is_whole ? 0 : 1e-4 * std::abs(inside);
    if (std::abs(number - inside) > slack || (column.is_whole && number != std::floor(number))) {
      refuse_as(concat(column.is_whole ? "a whole number" : "a number", " from ", column.low,
                       " to ", column.high));
    }
    return inside;
  }

  void require_legal(std::span<const float> action, std::span<const std::uint8_t> mask) const {
    for (int choice = 0, first = 0; choice < std::ssize(task_.action.counts()); ++choice) {
      const int element = task_.action.choice_elements()[choice];
      const auto option = static_cast<int>(action[element]);
      if (mask[first + option] == 0) {
        refuse(concat(quote(actions_[element].name), " is ", option, ", which ",
                      quote(masks_[first + option].name), " forbids"));
      }
      first += task_.action.counts()[choice];
    }
  }

  std::filesystem::path path_;
  const EnvSpec& task_;
  Column episode_{"episode", 0, 1e15, true};
  Column step_{"step", 0, 1e15, true};
  std::vector<Column> obs_;
  std::vector<Column> masks_;
  std::vector<Column> actions_;
  CsvParser parser_;
  // The header's fields, once it has been read.
  std::size_t width_ = 0;
  // Where the current row starts.
  int line_ = 0;
  Demonstrations rows_;
  std::vector<Place> places_;
};

}  // namespace

std::uint64_t Demonstrations::hash() const {
  return hash_bytes(std::array{as_chars(std::span(obs)), as_chars(std::span(masks)),
                               as_chars(std::span(actions)), as_chars(std::span(history)),
                               as_chars(std::span(episode_ends))});
}

Demonstrations read_demonstrations(std::span<const std::string> files, const EnvSpec& task) {
  Demonstrations all;
  for (std::size_t i = 0; i < files.size(); ++i) {
    DemonstrationFile(files[i], task).append_to(all);
    // Its episodes would be both learned from and held out.
    for (const std::string& earlier : files.first(i)) {
      if (std::error_code ignored; std::filesystem::equivalent(earlier, files[i], ignored)) {
        throw InputError(quote(files[i]) + " is given twice");
      }
    }
  }
  return all;
}

}  // namespace hone
