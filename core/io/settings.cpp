#include <algorithm>
#include <cmath>
#include <hone/core/error.hpp>
#include <hone/core/settings.hpp>

#include "core/base/overloaded.hpp"
#include "core/base/text.hpp"
#include "core/io/json.hpp"
#include "core/io/sb3_names.hpp"

namespace hone {
namespace {

constexpr std::ptrdiff_t longest_list = 64;
constexpr std::size_t most_others = 1000;
constexpr const char* other_help = "Passed on as it is";

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") {
    return true;
  }
  if (word == "false" || word == "no" || word == "off" || word == "0") {
    return false;
  }
  return std::nullopt;
}

std::optional<int> parse_int(std::string_view text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  return number && std::in_range<int>(*number) ? std::optional<int>(*number) : std::nullopt;
}

// "[64, 64]", "64,64" or "[]".
std::optional<std::vector<int>> parse_list(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    text = trim(text.substr(1, text.size() - 2));
    if (text.empty()) {
      return std::vector<int>();
    }
  }
  std::vector<int> list;
  for (const std::string_view item : split(text, ',')) {
    const std::optional<int> number = parse_int(item);
    if (!number) {
      return std::nullopt;
    }
    list.push_back(*number);
  }
  return list;
}

// A JSON list of strings, or what a shell or Python makes of one: "[a, b]", "a,b" or "['a', 'b']".
std::optional<std::vector<std::string>> parse_names(std::string_view text) {
  if (text.find('"') != std::string_view::npos) {
    try {
      const SortedJson list = parse_json(text);
      return list.is_array() && std::ranges::all_of(list, &SortedJson::is_string)
                 ? std::optional(list.get<std::vector<std::string>>())
                 : std::nullopt;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    text = trim(text.substr(1, text.size() - 2));
  }
  if (text.find_first_of("[](){}") != std::string_view::npos) {
    return std::nullopt;
  }
  std::vector<std::string> names;
  if (text.empty()) {
    return names;
  }
  for (const std::string_view item : split(text, ',')) {
    const std::string_view name = trim(item);
    const bool is_quoted = name.size() > 1 && name.starts_with('\'') && name.ends_with('\'');
    names.emplace_back(is_quoted ? name.substr(1, name.size() - 2) : name);
  }
  return names;
}

template <class Variable, class Value>
bool store(Variable* variable, const std::optional<Value>& value) {
  if (value) {
    *variable = Value(*value);
  }
  return value.has_value();
}

}  // namespace

Setting::Setting(std::string name, Target target, std::string help)
    : name_(std::move(name)), target_(std::move(target)), help_(std::move(help)) {}

Setting& Setting::at_least(double low) {
  low_ = low;
  return *this;
}

Setting& Setting::above(double low) {
  low_is_open_ = true;
  return at_least(low);
}

Setting& Setting::at_most(double high) {
  high_ = high;
  return *this;
}

Setting& Setting::below(double high) {
  high_is_open_ = true;
  return at_most(high);
}

Setting& Setting::unset_as(std::string word) {
  unset_word_ = std::move(word);
  return *this;
}

Setting& Setting::only_if(std::function<bool()> condition, std::string needs) {
  condition_ = std::move(condition);
  needs_ = std::move(needs);
  return *this;
}

Setting& Setting::follows(std::function<double()> rule) {
  rule_ = std::move(rule);
  return *this;
}

bool Setting::in_range(double number) const {
  return (low_is_open_ ? number > low_ : number >= low_) &&
         (high_is_open_ ? number < high_ : number <= high_);
}

std::string Setting::range_text() const {
  const bool has_low = std::isfinite(low_);
  const bool has_high = std::isfinite(high_);
  if (has_low && has_high && !low_is_open_ && !high_is_open_) {
    return concat(" from ", shortest(low_), " to ", shortest(high_));
  }
  std::vector<std::string> bounds;
  if (has_low) {
    bounds.push_back((low_is_open_ ? " above " : " from ") + shortest(low_));
  }
  if (has_high) {
    bounds.push_back((high_is_open_ ? " below " : " up to ") + shortest(high_));
  }
  return join(bounds, " and");
}

std::string Setting::accepts() const {
  const auto ranged = [&](const char* kind) { return kind + range_text(); };
  const std::string or_unset = ", or " + unset_word_;
  return std::visit(
      Overloaded{[](bool*) -> std::string { return "true or false"; },
                 [&](int*) { return ranged("a whole number"); },
                 [&](std::int64_t*) { return ranged("a whole number"); },
                 [&](double*) { return ranged("a number"); },
                 [&](std::optional<double>*) { return ranged("a number") + or_unset; },
                 [](std::string*) -> std::string { return "text"; },
                 [&](std::vector<int>*) { return ranged("a list of whole numbers"); },
                 [&](std::optional<std::vector<int>>*) {
                   return ranged("a list of whole numbers") + or_unset;
                 },
                 [](std::vector<std::string>*) -> std::string { return "a list of names"; },
                 [](const Choice& choice) { return "one of " + join(choice.names, ", "); }},
      target_);
}

bool Setting::takes_list() const {
  return std::holds_alternative<std::vector<int>*>(target_) ||
         std::holds_alternative<std::vector<std::string>*>(target_) ||
         std::holds_alternative<std::optional<std::vector<int>>*>(target_);
}

SettingValue Setting::value() const {
  return std::visit(
      Overloaded{[]<class T>(std::optional<T>* maybe) -> SettingValue {
                   return *maybe ? SettingValue(**maybe) : SettingValue();
                 },
                 [](std::vector<std::string>* names) -> SettingValue { return json_text(*names); },
                 [](auto* variable) -> SettingValue { return *variable; },
                 [](const Choice& choice) -> SettingValue { return choice.names[choice.get()]; }},
      target_);
}

std::string Setting::text() const {
  return text_of(value());
}

std::string Setting::text_of(const SettingValue& value) const {
  return std::visit(
      Overloaded{[&](std::monostate) { return unset_word_; },
                 [](bool flag) -> std::string { return flag ? "true" : "false"; },
                 [](std::int64_t number) { return std::to_string(number); },
                 [](double number) { return shortest(number); },
                 [](const std::string& word) { return word; },
                 [](const std::vector<int>& list) { return concat("[", join(list, ","), "]"); }},
      value);
}

bool Setting::try_assign(std::string_view text) const {
  const auto bounded = [&](auto number) {
    return number && in_range(static_cast<double>(*number)) ? number : std::nullopt;
  };
  const auto bounded_list = [&] {
    const auto list = parse_list(text);
    const auto fits = [&](int number) { return in_range(number); };
    return list && std::ranges::all_of(*list, fits) ? list : std::nullopt;
  };
  const std::string word = lower_case(text);
  const auto unset = [&](auto* maybe) {
    const bool asked = word == unset_word_ || word == "null";
    if (asked) {
      maybe->reset();
    }
    return asked;
  };
  return std::visit(
      Overloaded{[&](bool* flag) { return store(flag, parse_flag(text)); },
                 [&](int* number) { return store(number, bounded(parse_int(text))); },
                 [&](std::int64_t* number) { return store(number, bounded(parse_integer(text))); },
                 [&](double* number) { return store(number, bounded(parse_number(text))); },
                 [&](std::optional<double>* number) {
                   return unset(number) || store(number, bounded(parse_number(text)));
                 },
                 [&](std::string* variable) { return store(variable, std::optional(text)); },
                 [&](std::vector<int>* list) { return store(list, bounded_list()); },
                 [&](std::optional<std::vector<int>>* list) {
                   return unset(list) || store(list, bounded_list());
                 },
                 [&](std::vector<std::string>* names) { return store(names, parse_names(text)); },
                 [&](const Choice& choice) {
                   const auto found = std::ranges::find(choice.names, word, lower_case);
                   if (found != choice.names.end()) {
                     choice.set(static_cast<int>(found - choice.names.begin()));
                   }
                   return found != choice.names.end();
                 }},
      target_);
}

void Setting::assign(std::string_view text) const {
  if (takes_list() && std::ranges::count(text, ',') >= longest_list) {
    throw InputError(
        concat(name_, " takes no more than ", longest_list,
               std::holds_alternative<std::vector<std::string>*>(target_) ? " names" : " numbers"));
  }
  if (!try_assign(trim(text))) {
    throw InputError(concat(name_, " takes ", accepts(), ", not ", quote(text)));
  }
}

Setting& Settings::insert(std::string_view name, Setting::Target target, std::string help) {
  std::string full_name = concat(prefix_, name);
  if (find(full_name) != nullptr) {
    throw std::logic_error("the setting " + full_name + " is declared twice");
  }
  settings_.push_back(Setting(std::move(full_name), std::move(target), std::move(help)));
  settings_.back().default_ = settings_.back().value();
  return settings_.back();
}

const Setting* Settings::find(std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  return found == settings_.end() ? nullptr : &*found;
}

void Settings::accept_others(std::map<std::string, std::string>& others) {
  others_.emplace_back(prefix_, &others);
  for (auto& [name, text] : others) {
    add(name, text, other_help);
  }
}

const Setting& Settings::setting_for(const std::string& key) {
  if (const Setting* setting = find(key)) {
    return *setting;
  }
  for (const auto& [prefix, others] : others_) {
    if (!key.starts_with(prefix) || key == prefix) {
      continue;
    }
    if (others->size() == most_others) {
      throw InputError(concat("there are over ", most_others, " settings under ", prefix));
    }
    settings_.push_back(Setting(key, &(*others)[key.substr(prefix.size())], other_help));
    return settings_.back();
  }
  if (const std::string advice = sb3_advice({key}, *this); !advice.empty()) {
    throw InputError(concat("unknown setting ", quote(key), "; ", advice));
  }
  std::vector<std::string> names(settings_.size());
  std::ranges::transform(settings_, names.begin(), &Setting::name);
  throw InputError(unknown_name("setting", key, names, "hone describe lists them"));
}

void Settings::reset_idle(const std::vector<Assignment>& kept) {
  for (const Setting& setting : settings_) {
    if (setting.is_idle() && std::ranges::count(kept, setting.name(), &Assignment::key) == 0) {
      setting.assign(setting.text_of(setting.default_));
    }
  }
}

void Settings::refuse_idle() const {
  for (const Setting& setting : settings_) {
    if (setting.is_idle() && setting.value() != setting.default_) {
      throw InputError(concat(setting.name(), " has no effect without ", setting.needs_));
    }
  }
}

void Settings::apply(const std::vector<Assignment>& assignments) {
  for (const auto& [key, text, origin] : assignments) {
    try {
      setting_for(key).assign(text);
    } catch (const InputError& error) {
      const std::string advice = find(key) != nullptr ? sb3_advice({key, text}, *this) : "";
      throw InputError(concat(origin, origin.empty() ? "" : ": ", error.what(),
                              advice.empty() ? "" : "; ", advice));
    }
    for (Setting& setting : settings_) {
      if (setting.name() == key) {
        setting.rule_ = nullptr;
      } else if (setting.rule_) {
        setting.default_ = *std::get<double*>(setting.target_) = setting.rule_();
      }
    }
  }
}

}  // namespace hone
