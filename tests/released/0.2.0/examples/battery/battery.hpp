#pragma once

// A house with solar panels and a battery, for one day in steps of an hour. Power is cheap at night
// and dear in the evening, and the grid pays little for what the house feeds in. The task is
// written in its own units: watts, watt-hours and euros.

#include <algorithm>
#include <array>
#include <cmath>
#include <hone/core/env_factory.hpp>
#include <numbers>

class Battery final : public hone::Env {
 public:
  // The options of the action's part "mode", and of the observation's part "forecast".
  enum Mode : std::uint8_t { idle, charge, discharge };
  enum Weather : std::uint8_t { overcast, cloudy, sunny };
  // The parts of an observation lie one after another.
  enum Element : std::uint8_t { hour_at, stored_at, price_at, solar_at, load_at, forecast_at };

  static constexpr int hours = 24;
  static constexpr int night_ends = 6;
  static constexpr int peak_starts = 17;
  static constexpr int peak_ends = 22;
  static constexpr float most_watts = 4000;

  struct Options {
    double capacity_wh = 10'000;
    bool curriculum = true;

    void declare(hone::Settings& settings) {
      settings.add("capacity_wh", capacity_wh, "What the battery holds").between(1000, 50'000);
      settings.add("curriculum", curriculum, "Early in training, days start with some charge");
    }
  };

  explicit Battery(const Options& options) : options_(options) {}

  hone::EnvSpec spec() const override {
    using hone::Space;
    const auto up_to = [](double most) { return Space::box({0}, {static_cast<float>(most)}); };
    hone::EnvSpec spec;
    spec.observation = Space::dict({{"hour", Space::discrete(hours + 1)},
                                    {"stored_wh", up_to(options_.capacity_wh)},
                                    {"euros_per_kwh", up_to(1)},
                                    {"solar_w", up_to(6000)},
                                    {"load_w", up_to(3000)},
                                    {"forecast", Space::discrete(3)}});
    spec.action = Space::dict({{"mode", Space::discrete(3)}, {"power_w", up_to(most_watts)}});
    spec.action_names = {"idle", "charge", "discharge", "watts"};
    spec.frames_per_second = 6;
    return spec;
  }

  // Charging pays only hours later, and only for a policy that then discharges. So for the first
  // half of training a day starts with a gift of charge, which shrinks to nothing.
  void set_progress(double fraction) override {
    largest_gift_ = options_.curriculum ? std::max(0.0, 1 - 2 * fraction) : 0;
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    rng_ = hone::Rng(seed);
    day_ = {.stored_wh = options_.capacity_wh * largest_gift_ * rng_.uniform(),
            .weather = static_cast<Weather>(rng_.below(3)),
            .price_level = rng_.uniform(0.8, 1.2)};
    begin_hour(obs);
  }

  hone::StepResult step(hone::Action action, std::span<float> obs) override {
    const double shortfall_w = now_.load_w - now_.solar_w;
    const double battery_w = run_battery(static_cast<Mode>(action.index(0)), action[1]);
    const double saved = bill(shortfall_w) - bill(shortfall_w - battery_w);
    day_.euros_saved += saved;
    if (is_peak()) {
      day_.peak_need_wh += std::max(shortfall_w, 0.0);
      day_.peak_bought_wh += std::max(shortfall_w - battery_w, 0.0);
    }
    ++day_.hour;
    begin_hour(obs);
    const double wear = wear_euros_per_kwh * std::max(battery_w, 0.0) / 1000;
    return {.reward = saved - wear, .terminated = day_.hour == hours};
  }

  // A day is a success if the battery has met three quarters of the need at the peak price.
  void write_step_info(hone::StepInfo& info) const override {
    info.set("euros_saved", day_.euros_saved);
    info.set("is_success", day_.peak_bought_wh < 0.25 * day_.peak_need_wh ? 1 : 0);
  }

 private:
  static constexpr double efficiency = 0.95;  // each way
  static constexpr double feed_in_euros_per_kwh = 0.06;
  static constexpr double wear_euros_per_kwh = 0.03;

  struct Day {
    double stored_wh = 0;
    Weather weather = overcast;
    double price_level = 1;
    int hour = 0;
    double euros_saved = 0;
    double peak_need_wh = 0;
    double peak_bought_wh = 0;
  };

  struct Hour {
    double euros_per_kwh = 0;
    double solar_w = 0;
    double load_w = 0;
  };

  bool is_peak() const { return day_.hour >= peak_starts && day_.hour < peak_ends; }

  Hour usual_hour() const {
    if (day_.hour < night_ends) {
      return {.euros_per_kwh = 0.18, .load_w = 300};
    }
    return is_peak() ? Hour{.euros_per_kwh = 0.5, .load_w = 1500}
                     : Hour{.euros_per_kwh = 0.3, .load_w = 700};
  }

  void begin_hour(std::span<float> obs) {
    constexpr std::array noon_solar_w{600.0, 1800.0, 4500.0};
    const double sun = std::max(0.0, std::sin(std::numbers::pi * (day_.hour - 5.5) / 12));
    now_ = usual_hour();
    now_.euros_per_kwh *= day_.price_level;
    now_.solar_w = noon_solar_w[day_.weather] * sun * rng_.uniform(0.7, 1.3);
    now_.load_w *= rng_.uniform(0.6, 1.4);
    obs[hour_at] = static_cast<float>(day_.hour);
    obs[stored_at] = static_cast<float>(day_.stored_wh);
    obs[price_at] = static_cast<float>(now_.euros_per_kwh);
    obs[solar_at] = static_cast<float>(now_.solar_w);
    obs[load_at] = static_cast<float>(now_.load_w);
    obs[forecast_at] = day_.weather;
  }

  // For an hour, as far as its charge allows. Returns the power that it gives to the house, which
  // is negative while it charges.
  double run_battery(Mode mode, double watts) {
    const double before = day_.stored_wh;
    if (mode == charge) {
      day_.stored_wh = std::min(before + watts * efficiency, options_.capacity_wh);
      return (before - day_.stored_wh) / efficiency;
    }
    if (mode == discharge) {
      day_.stored_wh = std::max(before - watts / efficiency, 0.0);
    }
    return (before - day_.stored_wh) * efficiency;
  }

  // In euros, for drawing that power from the grid for an hour.
  double bill(double watts) const {
    return watts / 1000 * (watts > 0 ? now_.euros_per_kwh : feed_in_euros_per_kwh);
  }

  Options options_;
  double largest_gift_ = 0;  // as a share of the capacity
  hone::Rng rng_;
  Day day_;
  Hour now_;
};

using BatteryFactory = hone::EnvFactoryWith<Battery, Battery::Options>;
