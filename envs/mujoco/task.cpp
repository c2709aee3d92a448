#include "envs/mujoco/task.hpp"

#include <array>

#include "core/base/text.hpp"

namespace hone::mujoco {
namespace {

// For the lowest and the highest value of the first actions. The window keeps F, N, R and S.
constexpr std::array<std::array<const char*, 2>, 11> key_pairs{{{"Left", "Right"},
                                                                {"Down", "Up"},
                                                                {"Q", "W"},
                                                                {"A", "Z"},
                                                                {"E", "D"},
                                                                {"T", "G"},
                                                                {"Y", "H"},
                                                                {"U", "J"},
                                                                {"I", "K"},
                                                                {"O", "L"},
                                                                {"X", "C"}}};

// The actuator's name, or else that of its joint.
std::string name_of_actuator(const mjModel& model, int actuator) {
  const char* name = mj_id2name(&model, mjOBJ_ACTUATOR, actuator);
  if (name == nullptr && model.actuator_trntype[actuator] == mjTRN_JOINT) {
    name = mj_id2name(&model, mjOBJ_JOINT, model.actuator_trnid[2 * actuator]);
  }
  return name != nullptr ? name : concat("actuator ", actuator);
}

void describe_actions(const Simulation& simulation, EnvSpec& spec) {
  const mjModel& model = simulation.model();
  simulation.require(model.nu > 0, "an actuator");
  for (int actuator = 0; actuator < model.nactuator; ++actuator) {
    spec.action_names.insert(spec.action_names.end(), model.actuator_ctrlnum[actuator],
                             name_of_actuator(model, actuator));
  }
  std::vector<float> low;
  std::vector<float> high;
  for (int i = 0; i < model.nu; ++i) {
    const std::string& name = spec.action_names.at(i);
    low.push_back(static_cast<float>(model.actuator_ctrlrange[2 * i]));
    high.push_back(static_cast<float>(model.actuator_ctrlrange[2 * i + 1]));
    simulation.require(low[i] < high[i], "a ctrlrange for " + quote(name));
    spec.idle_action.push_back(std::clamp(0.0F, low[i], high[i]));
    if (i < std::ssize(key_pairs)) {
      spec.controls.push_back({key_pairs.at(i)[0], name + " −", i, low[i]});
      spec.controls.push_back({key_pairs.at(i)[1], name + " +", i, high[i]});
    }
  }
  spec.action = Space::box(std::move(low), std::move(high));
}

}  // namespace

void SimulationOptions::declare(Settings& settings) {
  settings.add("xml_file", xml_file.name, "One of Gymnasium's models, or a path with a slash");
  settings.add("frame_skip", frame_skip, "Steps of the simulation for each action")
      .between(1, 1000);
}

void declare_reset_noise(Settings& settings, double& scale) {
  settings.add("reset_noise_scale", scale, "Size of the noise on initial positions and velocities")
      .between(0, 100);
}

void declare_healthy_reward(Settings& settings, double& reward) {
  settings.add("healthy_reward", reward, "Reward for each step that ends healthy");
}

void add_noise(std::span<double> values, Noise noise, double scale, Rng& rng) {
  for (double& value : values) {
    value += scale * (noise == Noise::normal ? rng.normal() : rng.uniform(-1, 1));
  }
}

Task::Task(const SimulationOptions& options, Facts facts)
    : simulation_(options.xml_file, options.frame_skip), facts_(std::move(facts)) {}

EnvSpec Task::spec() const {
  Observation obs;
  observe(obs);
  const int size = static_cast<int>(obs.values().size());
  EnvSpec spec{.observation = Space::uniform_box(-INFINITY, INFINITY, {size}),
               .max_episode_steps = facts_.max_episode_steps,
               .reward_threshold = facts_.reward_threshold,
               .frames_per_second = 1 / simulation_.dt()};
  describe_actions(simulation_, spec);
  return spec;
}

void Task::reset(std::uint64_t seed, std::span<float> obs) {
  Rng rng(seed);
  simulation_.clear();
  randomize(rng);
  simulation_.forward();
  write(obs);
}

StepResult Task::step(Action action, std::span<float> obs) {
  const StepResult result = advance(action);
  write(obs);
  return result;
}

void Task::draw(Scene& scene) const {
  draw_simulation(scene, simulation_, facts_.staging);
}

void Task::write(std::span<float> obs) {
  observation_.clear();
  observe(observation_);
  std::ranges::copy(observation_.values(), obs.begin());
}

}  // namespace hone::mujoco
