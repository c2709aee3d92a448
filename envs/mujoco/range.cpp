#include "envs/mujoco/range.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone::mujoco {
namespace {

std::optional<double> parse_bound(std::string_view text, std::string_view sign, double unbounded) {
  const std::string word = lower_case(trim(text));
  const bool is_infinite = word == concat(sign, "inf") || word == concat(sign, "infinity");
  return is_infinite ? unbounded : parse_number(word);
}

}  // namespace

Range Range::parse(std::string_view option, std::string_view text) {
  const bool has_brackets = (text.starts_with('[') && text.ends_with(']')) ||
                            (text.starts_with('(') && text.ends_with(')'));
  const std::vector<std::string_view> bounds =
      split(has_brackets ? text.substr(1, text.size() - 2) : text, ',');
  if (bounds.size() == 2) {
    const std::optional<double> low = parse_bound(bounds[0], "-", -HUGE_VAL);
    const std::optional<double> high = parse_bound(bounds[1], "", HUGE_VAL);
    if (low && high && *low <= *high) {
      return {*low, *high};
    }
  }
  throw InputError(concat("env.", option, " takes a lower and an upper bound, such as [0.8,2] or ",
                          "[-inf,10], not ", quote(text)));
}

}  // namespace hone::mujoco
