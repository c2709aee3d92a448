#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace hone {

/// A value for a setting as it was typed, with where it came from for error messages.
struct Assignment {
  std::string key;
  std::string text;
  std::string origin;  ///< such as "--set" or "tuned.json, line 3"
};

/// A setting's value. `std::monostate` is an optional setting that is not set, and a list of names
/// is its JSON text.
using SettingValue =
    std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<int>>;

/// A name bound to a variable, with the range and help that go with it.
class Setting {
 public:
  /// These bound a number, or each element of a list.
  Setting& at_least(double low);
  Setting& above(double low);
  Setting& at_most(double high);
  Setting& below(double high);
  Setting& between(double low, double high) { return at_least(low).at_most(high); }
  /// The word that leaves an optional setting unset. It is "none" unless changed here.
  Setting& unset_as(std::string word);

  /// Says when it has an effect, which `needs` puts in words such as "norm_obs=true". At other
  /// times a preset's value gives way, and any other change is refused.
  Setting& only_if(std::function<bool()> condition, std::string needs);

  /// Internal. For a `double` whose default depends on other settings. Until it is given a value
  /// itself, it follows each change to them.
  Setting& follows(std::function<double()> rule);

  const std::string& name() const { return name_; }
  const std::string& help() const { return help_; }
  /// What it takes, such as "a number from 0 to 1".
  std::string accepts() const;
  bool takes_list() const;
  SettingValue value() const;
  /// The value as `assign` takes it.
  std::string text() const;

  /// Parses `text` into the variable, or throws InputError and leaves it alone.
  void assign(std::string_view text) const;

 private:
  friend class Settings;

  struct Choice {
    std::vector<std::string> names;
    std::function<int()> get;
    std::function<void(int)> set;
  };
  using Target = std::variant<bool*, int*, std::int64_t*, double*, std::optional<double>*,
                              std::string*, std::vector<int>*, std::optional<std::vector<int>>*,
                              std::vector<std::string>*, Choice>;

  Setting(std::string name, Target target, std::string help);
  bool is_idle() const { return condition_ && !condition_(); }
  std::string text_of(const SettingValue& value) const;
  bool in_range(double number) const;
  std::string range_text() const;
  bool try_assign(std::string_view text) const;

  std::string name_;
  Target target_;
  std::string help_;
  std::function<bool()> condition_;
  std::string needs_;
  std::function<double()> rule_;
  SettingValue default_;
  std::string unset_word_ = "none";
  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
  bool low_is_open_ = false;
  bool high_is_open_ = false;
};

/// A table of settings. Each is declared once, bound to a variable that holds its default; parsing,
/// `hone describe`, config.json and the docs all read the table. The variables must outlive it.
///
///     settings.add("gravity", gravity, "Acceleration along y, in m/s²").above(-12).below(0);
class Settings {
 public:
  /// `variable` is a bool, int, int64_t, double, string, vector<int> or vector<string>, or an
  /// optional double or vector<int>.
  template <class T>
  Setting& add(std::string_view name, T& variable, std::string help) {
    return insert(name, &variable, std::move(help));
  }

  /// An enumeration whose values 0, 1, ... are called `names`.
  template <class Enum>
  Setting& add_choice(std::string_view name, Enum& variable, std::vector<std::string> names,
                      std::string help) {
    Setting::Choice choice{std::move(names), [&variable] { return static_cast<int>(variable); },
                           [&variable](int index) { variable = static_cast<Enum>(index); }};
    return insert(name, std::move(choice), std::move(help));
  }

  /// Internal. Puts `prefix` before the name of everything that is added from now on.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  /// Internal. Any other name under the current prefix becomes a text setting when it is first
  /// assigned, and is kept in `others` without the prefix.
  void accept_others(std::map<std::string, std::string>& others);

  /// Applies the assignments in order. Throws InputError on an unknown name or a bad value.
  void apply(const std::vector<Assignment>& assignments);

  /// Internal. Gives each setting that has no effect its default back, unless it is one of `kept`.
  void reset_idle(const std::vector<Assignment>& kept);
  /// Internal. Throws InputError if a setting that has no effect is not at its default.
  void refuse_idle() const;

  /// Null where there is none of that name.
  const Setting* find(std::string_view name) const;

  const std::deque<Setting>& all() const { return settings_; }

 private:
  Setting& insert(std::string_view name, Setting::Target target, std::string help);
  const Setting& setting_for(const std::string& key);

  std::deque<Setting> settings_;
  std::string prefix_;
  /// By their prefixes.
  std::vector<std::pair<std::string, std::map<std::string, std::string>*>> others_;
};

}  // namespace hone
