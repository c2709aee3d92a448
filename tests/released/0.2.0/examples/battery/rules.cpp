// What the battery saves without learning: the figures that a trained policy has to beat.

#include <cstdio>

#include "battery.hpp"

namespace {

using Rule = std::array<float, 2> (*)(std::span<const float> obs, hone::Rng& rng);

std::array<float, 2> at_random(std::span<const float> /*obs*/, hone::Rng& rng) {
  return {static_cast<float>(rng.below(3)),
          static_cast<float>(rng.uniform(0, Battery::most_watts))};
}

// What a home battery usually does: it stores spare solar power, and meets any shortfall.
std::array<float, 2> self_consumption(std::span<const float> obs, hone::Rng& /*rng*/) {
  const float spare_w = obs[Battery::solar_at] - obs[Battery::load_at];
  return {static_cast<float>(spare_w > 0 ? Battery::charge : Battery::discharge),
          std::min(std::abs(spare_w), Battery::most_watts)};
}

// The same, but at night it buys what the sun will not bring.
std::array<float, 2> by_forecast(std::span<const float> obs, hone::Rng& rng) {
  const auto hour = static_cast<int>(obs[Battery::hour_at]);
  const auto forecast = static_cast<int>(obs[Battery::forecast_at]);
  if (hour >= Battery::night_ends) {
    constexpr float reserve_wh = 8000;
    const bool keeps_reserve = hour < Battery::peak_starts && forecast == Battery::overcast &&
                               obs[Battery::stored_at] < reserve_wh;
    return keeps_reserve ? std::array<float, 2>{Battery::idle, 0} : self_consumption(obs, rng);
  }
  constexpr std::array night_w{1750.0F, 900.0F, 0.0F};
  return {Battery::charge, night_w[forecast]};
}

void score(const char* name, Rule rule) {
  constexpr int days = 10'000;
  Battery battery({});
  battery.set_progress(1);
  hone::Rng rng(days);
  std::array<float, 6> obs{};
  hone::StepInfo info;
  double total_reward = 0;
  double euros = 0;
  double successes = 0;
  for (int day = 0; day < days; ++day) {
    battery.reset(day, obs);
    for (int hour = 0; hour < Battery::hours; ++hour) {
      const std::array<float, 2> action = rule(obs, rng);
      total_reward += battery.step(hone::Action(action), obs).reward;
    }
    battery.write_step_info(info);
    euros += info.find("euros_saved").value_or(0);
    successes += info.find("is_success").value_or(0);
  }
  std::printf("%-17s return %5.2f, euros_saved %5.2f, success_rate %.2f\n", name,
              total_reward / days, euros / days, successes / days);
}

}  // namespace

int main() {
  score("Random actions", at_random);
  score("Self-consumption", self_consumption);
  score("By the forecast", by_forecast);
}
