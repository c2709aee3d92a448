#include "agents/optim/schedule.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <numbers>

namespace hone {

Setting& Schedule::declare(Settings& settings, const std::string& stem,
                           const std::string& subject) {
  Setting& choice = settings.add_choice(stem + "_schedule", shape,
                                        {"constant", "linear", "cosine", "exponential"},
                                        "Schedule by which " + subject + " decays over the budget");
  settings
      .add(stem + "_final_fraction", final_fraction,
           "Fraction of " + subject + " left at the end; auto is 0, or 0.01 if exponential")
      .between(0, 1)
      .unset_as("auto")
      .only_if([this] { return shape != Shape::constant; }, "a " + stem + "_schedule");
  return choice;
}

void Schedule::validate(const std::string& stem) const {
  if (shape == Shape::exponential && final_fraction == 0.0) {
    throw InputError(stem + "_final_fraction=0 does not combine with " + stem +
                     "_schedule=exponential, which never reaches 0");
  }
}

double Schedule::factor(double fraction) const {
  switch (shape) {
    case Shape::linear:
      return std::lerp(1.0, final_fraction.value_or(0), fraction);
    case Shape::cosine:
      return std::lerp(1.0, final_fraction.value_or(0),
                       (1 - std::cos(std::numbers::pi * fraction)) / 2);
    case Shape::exponential:
      return std::pow(final_fraction.value_or(0.01), fraction);
    case Shape::constant:
      break;
  }
  return 1;
}

}  // namespace hone
