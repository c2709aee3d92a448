#pragma once

// Each family of agents with all its options, and a small task for any of them.

#include "tests/support/agents.hpp"

namespace hone::test {

struct Family {
  std::string agent;
  Space action;
  std::string base;
  std::vector<std::string> options;
  // Its observations have a part of each kind, and so suit all the options below.
  bool has_parts = false;
};

inline const Space observed_parts =
    Space::dict({{"camera", Space::bytes({1, 3, 3})},
                 {"arm", Space::tuple({Space::discrete(3), Space::uniform_box(-1, 1, {2})})},
                 {"depth", Space::float_image(0, 9, {2, 3, 3})},
                 {"flags", Space::bytes({2})},
                 {"gears", Space::multi_discrete({2, 4})}});
// Its first element is a choice, as `task_for` expects.
inline const Space mixed_action = Space::dict({{"mode", Space::discrete(3)},
                                               {"watts", Space::box({-2000}, {2000})},
                                               {"valve", Space::discrete(2)},
                                               {"crates", Space::integers({0}, {5})}});

inline const std::vector<std::string> observation_options{"frame_stack=3",
                                                          "layer_norm=true",
                                                          "norm_obs=true",
                                                          "embedding_size=3",
                                                          "conv_channels=[2] conv_kernels=[2]",
                                                          "residual_blocks=1 residual_channels=2"};
inline const std::string brief_replay =
    "net_arch=[6] batch_size=4 learning_starts=10 buffer_size=24 n_envs=2 train_freq=2 ";
inline const std::string shared_extractor = "share_features_extractor=true features_dim=5";
inline const std::string recurrent_replay =
    "recurrent=lstm recurrent_size=3 sequence_length=3 burn_in=2";
inline const std::vector<Family> families{
    {"dqn",
     Space::discrete(3),
     brief_replay + "target_update_interval=8 exploration_final_eps=0.2",
     {"double_q=true", "prioritized_replay=true", "n_steps=3", "dueling=true", "noisy=factorized",
      "noisy=independent", "n_heads=3 prior_scale=1", "distribution=categorical n_atoms=5",
      "distribution=quantile n_quantiles=4", "norm_reward=true", "features_dim=5", recurrent_replay,
      "her=true"}},
    {"ppo",
     Space::discrete(3),
     "net_arch=[6] n_envs=2 n_steps=6 batch_size=6 n_epochs=1",
     {"recurrent=lstm recurrent_size=3", "recurrent=gru recurrent_size=3",
      "rnd=true rnd_features=4", "use_sde=true", "norm_reward=true", shared_extractor}},
    {"ppo",
     Space::box({-1, 0}, {1, 3}),
     "net_arch=[6] n_envs=2 n_steps=6 batch_size=6 n_epochs=1",
     {"recurrent=lstm recurrent_size=3", "rnd=true rnd_features=4",
      "use_sde=true sde_sample_freq=4"}},
    {"pqn",
     Space::discrete(3),
     "net_arch=[6] n_envs=2 n_steps=6 batch_size=6 n_epochs=1 layer_norm=false",
     {"recurrent=lstm recurrent_size=3", "norm_reward=true", "features_dim=5"}},
    {"a2c",
     Space::multi_discrete({3, 2}),
     "net_arch=[6] n_envs=2",
     {"recurrent=lstm recurrent_size=3", "recurrent=gru recurrent_size=3",
      "share_features_extractor=true"}},
    {"a3c",
     Space::box({-1}, {1}),
     "net_arch=[6] n_workers=1 round_steps=10",
     {"recurrent=gru recurrent_size=3", "use_sde=true"}},
    {"td3",
     Space::box({2}, {6}),
     brief_replay,
     {"prioritized_replay=true", "n_steps=3", "norm_return=true", "norm_reward=true",
      recurrent_replay, shared_extractor, "her=true goal_selection_strategy=episode"}},
    {"tqc",
     Space::box({2}, {6}),
     brief_replay + "n_quantiles=3",
     {"prioritized_replay=true", "norm_return=true", "use_sde=true", recurrent_replay, "her=true"}},
    {"sac",
     Space::box({2, 0}, {6, 1}),
     brief_replay,
     {"prioritized_replay=true", "n_steps=3", "use_sde=true use_sde_at_warmup=true clip_mean=0.1",
      "recurrent=gru recurrent_size=3 sequence_length=2 burn_in=0",
      "share_features_extractor=true"}},
    {"ppo",
     mixed_action,
     "net_arch=[6] n_envs=2 n_steps=6 batch_size=6 n_epochs=1",
     {"recurrent=lstm recurrent_size=3", "rnd=true rnd_features=4", "use_sde=true",
      shared_extractor},
     true},
    {"sac",
     Space::dict({{"crates", Space::integers({0}, {5})}, {"price", Space::box({1}, {2})}}),
     brief_replay,
     {"n_steps=3", recurrent_replay, shared_extractor, "her=true goal_selection_strategy=final"},
     true}};

inline bool mentions(const std::string& text, const char* word) {
  return text.find(word) != std::string::npos;
}

// Adds goals that are drawn anew at each step. Some episodes end by their goal, and some otherwise.
inline Script with_goals(Script script) {
  const Space goal = Space::uniform_box(-1, 1, {2});
  const Space observation = Space::dict(
      {{"seen", script.spec.observation}, {"achieved_goal", goal}, {"desired_goal", goal}});
  script.spec.observation = observation;
  script.spec.has_goals = true;
  script.goal = [](std::span<const float> achieved, std::span<const float> desired) {
    const double miss = std::abs(achieved[0] - desired[0]) + std::abs(achieved[1] - desired[1]);
    return LearningSignal{-miss, miss < 0.5};
  };
  script.reset = [observation](Moment& now) { observation.sample(now.rng, now.obs); };
  script.step = [inner = script](Moment& now, Action taken) {
    const bool falls = inner.step(now, taken).terminated;
    inner.reset(now);
    const auto [reward, is_reached] =
        inner.goal(now.obs.last(4).first(2), std::span(now.last_obs).last(2));
    return StepResult{reward, falls || is_reached};
  };
  return script;
}

// Random observations of the kind that the options call for, in short episodes that end both ways.
inline Script task_for(const std::string& options, const Space& action, bool has_parts = false) {
  if (std::string rest = options; mentions(rest, "her=")) {
    return with_goals(task_for(rest.erase(rest.find("her="), 4), action, has_parts));
  }
  Space observation = Space::uniform_box(-1, 1, {3});
  if (has_parts) {
    observation = observed_parts;
  } else if (mentions(options, "embedding")) {
    observation = Space::multi_discrete({4, 2});
  } else if (mentions(options, "conv") || mentions(options, "residual")) {
    observation = mentions(options, "norm_obs") ? Space::uniform_box(0, 9, {2, 3, 3})
                                                : Space::bytes({2, 3, 3});
  }
  const auto show = [observation](Moment& now) { observation.sample(now.rng, now.obs); };
  return {{observation, action, 5, {}, action.options() > 0},
          [=](Moment& now, Action taken) {
            EXPECT_TRUE(action.contains(taken.values()));
            EXPECT_FALSE(action.options() > 0 && taken.index() == (now.step - 1) % 3);
            show(now);
            return StepResult{taken[0] + now.rng.uniform(), now.rng.below(6) == 0};
          },
          show,
          [](const Moment& now, std::span<std::uint8_t> mask) {
            std::ranges::fill(mask, 1);
            mask[now.step % 3] = 0;
          }};
}

// The setting that must be named where these cannot go together, or nothing.
inline std::string conflict_in(const std::string& options, const Family& family) {
  if (mentions(options, "embedding") && !family.has_parts) {
    for (const char* other : {"norm_obs", "conv_channels", "residual_blocks"}) {
      if (mentions(options, other)) {
        return other;
      }
    }
  }
  if (mentions(options, "prior_scale") && mentions(options, "recurrent")) {
    return "prior_scale";
  }
  return family.action.options() > 0 && mentions(options, "use_sde") ? "use_sde" : "";
}

}  // namespace hone::test
