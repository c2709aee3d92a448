// What a program of the user's calls.

#include <ATen/ops/linear.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>

#include <hone/agents/custom_network.hpp>
#include <hone/agents/export.hpp>
#include <hone/agents/model.hpp>
#include <hone/agents/train.hpp>

#include "agents/api/experiments.hpp"
#include "core/games/game_factory.hpp"
#include "tests/support/agents.hpp"

namespace hone::test {
namespace {

using at::Tensor;

std::string policy_bytes(const TrainResult& result) {
  return contents_of(result.run / "policy.safetensors");
}

TEST(Library, ASecondFactoryServesEvaluation) {
  const TemporaryFolder folder;
  const OpenedEnv env = open_env("Pendulum");
  const OpenedEnv other = open_env("Pendulum");
  TrainOptions options{
      .settings = {"steps=10", "final_eval_episodes=1", "run.eval_env.max_episode_steps=7"},
      .out = folder / "run"};
  EXPECT_THAT([&] { train("a2c", *env.factory, options); }, fails_with("second factory"));
  options.eval_env = other.factory.get();
  EXPECT_EQ(train("a2c", *env.factory, options).score->mean_length(), 7);
  EXPECT_EQ(env.factory->spec().max_episode_steps, 200);
}

TEST(Library, ARunThatItsCallbackStopsResumesExactly) {
  const TemporaryFolder folder;
  const OpenedEnv env = open_env("Pendulum");
  TrainOptions options{
      .settings = {"steps=2048", "n_steps=256", "env.g=9", "final_eval_episodes=2"},
      .out = folder / "whole"};
  const TrainResult whole = train("ppo", *env.factory, options);
  EXPECT_TRUE(whole.finished);

  options.out = folder / "paused";
  options.resume = true;
  options.on_log = [](const LogPoint& log) {
    EXPECT_TRUE(std::isnan(log["no/such/tag"]));
    return log["train/n_updates"] > 0 ? Next::stop : Next::go_on;
  };
  const TrainResult paused = train("ppo", *env.factory, options);
  EXPECT_EQ(paused.steps, 1024);
  EXPECT_FALSE(paused.finished);

  options.on_log = {};
  EXPECT_EQ(policy_bytes(train("ppo", *env.factory, options)), policy_bytes(whole));
  options.settings = {"gamma=0.5"};
  EXPECT_THAT([&] { train("ppo", *env.factory, options); }, fails_with("made with gamma=0.99"));
  options.resume = false;
  EXPECT_THAT([&] { train("ppo", *env.factory, options); }, fails_with("already holds a run"));
}

TEST(Library, BadInputWritesNothing) {
  const TemporaryFolder folder;
  Scripted env(counting(5));
  const auto attempt = [&](const std::string& agent, const std::string& setting) {
    return
        [=, &env, &folder] { train(agent, env, {.settings = {setting}, .out = folder / "run"}); };
  };
  EXPECT_THAT(attempt("ppo", "gama=1"), fails_with("did you mean"));
  EXPECT_THAT(attempt("sac", "gamma=1"), fails_with("sac on Custom"));
  EXPECT_THAT(attempt("ppo", "custom_network=absent"), fails_with("register_network"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Library, AnAgentOfOnesOwnMayHaveANameThatHoneTookAfterItsFirstRelease) {
  const TemporaryFolder folder;
  Scripted env(counting(5));
  const auto run = [&](const std::string& name) {
    return train(name, find_agent("a2c").factory(), env,
                 {.settings = {"steps=10"}, .out = folder / name});
  };
  EXPECT_TRUE(run("pqn").finished);
  EXPECT_TRUE(run("tqc").finished);
  EXPECT_TRUE(run("bc").finished);
  EXPECT_THAT([&] { run("ppo"); }, fails_with("a name of its own"));
}

TEST(Library, AFamilysPresetGivesWayToATasksOwnAndSkipsNamesakes) {
  const AgentEntry& tqc = find_agent("tqc");
  EXPECT_NE(find_preset(tqc, "Ant-v5", "mujoco"), "");
  EXPECT_EQ(find_preset(tqc, "Ant-v5", "mujoco"), find_preset(tqc, "Reacher-v5", "mujoco"));
  EXPECT_NE(find_preset(tqc, "Ant-v5", "mujoco"), find_preset(tqc, "HalfCheetah-v5", "mujoco"));
  Scripted env(Script{{Space::uniform_box(-1, 1, {1}), Space::uniform_box(-1, 1, {1})}});
  const auto namesake = make_experiment("tqc", {"HalfCheetah-v5", {&env, [](EnvFactory*) {}}});
  const std::string defaults = namesake->config();
  namesake->apply_preset();
  EXPECT_EQ(namesake->config(), defaults);
}

TEST(Library, AnActorKeepsItsRecurrentStateUntilItForgets) {
  const OpenedEnv env = open_env("Pendulum");
  const Learner learner("ppo", *env.factory, "recurrent=gru recurrent_size=4");
  Actor actor(*learner.agent->policy());
  const std::vector<float> obs{1, 0, 2};
  const float first = actor.act(obs)[0];
  EXPECT_NE(actor.act(obs)[0], first);
  actor.forget();
  EXPECT_EQ(actor.act(obs)[0], first);
}

TEST(Library, AnActorSearchesWhenItIsGivenThePosition) {
  const OpenedEnv env = open_env("TicTacToe");
  const Learner untrained("alphazero", *env.factory, "eval_simulations=200");
  Actor actor(*untrained.agent->policy());
  for (const std::vector<int>& line :
       {std::vector{0, 3, 1, 4, 2}, {8, 0, 7, 1, 6}, {1, 0, 7, 2, 4}}) {
    const std::unique_ptr<Game> position = as_game(*env.factory)->start();
    for (const int move : std::span(line).first(4)) {
      position->play(move);
    }
    EXPECT_EQ(actor.move(*position), line.back());
  }
}

// It has a weight, a random constant and a scalar that it never reads.
CustomNetwork bent_network(const std::vector<std::int64_t>& shape) {
  const Tensor weight = at::rand({6, c10::multiply_integers(shape)}).sub(0.5).requires_grad_();
  const Tensor shift = at::rand({6});
  return {[=](const Tensor& x) { return at::linear(x.flatten(1), weight, shift).sin(); },
          {{"weight", weight},
           {"again", weight},
           {"shift", shift},
           {"idle", at::rand({}).requires_grad_()}}};
}

TEST(CustomNetworks, LearnRepeatResumeAndLoadUnderEachKindOfAgent) {
  register_network("bent", bent_network);
  EXPECT_THAT([] { register_network("bent", bent_network); }, fails_with("a name of its own"));
  for (const auto& [agent, id, setting, network] :
       {std::array<std::string, 4>{"ppo", "CartPole", "n_steps=64", "actor"},
        {"a2c", "FrozenLake", "recurrent=lstm", "critic"},
        {"rainbow", "Catch", "learning_starts=50", "q"},
        {"sac", "Pendulum", "frame_stack=2", "actor"}}) {
    const TemporaryFolder folder;
    const OpenedEnv env = open_env(id);
    const auto run = [&, &name = agent, &own = setting](const std::string& out,
                                                        const std::string& steps) {
      return train(name, *env.factory,
                   {.settings = {"custom_network=bent", "net_arch=[8]", "log_every=64",
                                 "snapshot_every=1000", "eval_every=0", "final_eval_episodes=1",
                                 "steps=192", own},
                    .on_log =
                        [&](const LogPoint& log) {
                          return std::to_string(log.step) == steps ? Next::stop : Next::go_on;
                        },
                    .out = folder / out,
                    .resume = true});
    };
    const TrainResult whole = run("whole", "");
    EXPECT_FALSE(run("paused", agent == "a2c" ? "130" : "128").finished) << agent;
    EXPECT_EQ(policy_bytes(run("paused", "")), policy_bytes(whole)) << agent;

    const TensorFile first = TensorFile::read(whole.run / "snapshots/0.safetensors");
    const TensorFile last = TensorFile::read(whole.run / "policy.safetensors");
    const auto moved = [&, &stem = network](const std::string& name) {
      return listed(first.get<float>(stem + name)) != listed(last.get<float>(stem + name));
    };
    EXPECT_TRUE(moved(".custom.weight")) << agent;
    EXPECT_FALSE(moved(".custom.shift")) << agent;
    const auto loaded = load_policy(whole.run / "policy.safetensors");
    EXPECT_EQ(evaluate(*loaded, *env.factory, {.episodes = 1}).mean(), whole.score->mean());
    EXPECT_THAT([&] { export_policy(*loaded, folder / "p.onnx"); },
                fails_with("custom_network=bent"));
  }
}

TEST(CustomNetworks, CanBeSharedWithOrWithoutAnythingToLearn) {
  register_network("shared", bent_network);
  register_network(
      "frozen", [](const auto&) { return CustomNetwork{[](const Tensor& x) { return x.sin(); }}; });
  const OpenedEnv env = open_env("CartPole");
  for (const std::string name : {"shared", "frozen"}) {
    const auto make = [&] {
      return Learner("a2c", *env.factory, "share_features_extractor=true custom_network=" + name);
    };
    EXPECT_TRUE(resumes_exactly(make, 40, 0.5)) << name;
  }
  EXPECT_THAT([&] { Learner("a2c", *env.factory, "custom_network=frozen", {Backend::fused}); },
              fails_with("custom_network does not combine with backend=fused"));
}

TEST(CustomNetworks, OneThatCannotReadItsInputIsNamed) {
  register_network(
      "summed", [](const auto&) { return CustomNetwork{[](const Tensor& x) { return x.sum(); }}; });
  register_network("wide", [](const auto&) { return bent_network({99}); });
  const OpenedEnv env = open_env("CartPole");
  const auto attempt = [&](const char* settings) {
    return [=, &env] { Learner("ppo", *env.factory, settings); };
  };
  EXPECT_THAT(attempt("custom_network=summed"), fails_with("not a row for each"));
  EXPECT_THAT(attempt("custom_network=wide"), fails_with("given a batch of [3, 4], fails"));
  EXPECT_THAT(attempt("custom_network=wide residual_blocks=1"), fails_with("does not combine"));
}

TEST(Models, AnOrdinaryLossTrainsActorCriticAndLogStd) {
  const EnvSpec spec{Space::uniform_box(-1, 1, {1}), Space::uniform_box(-2, 2, {1})};
  const ModelSettings settings({"learning_rate=0.02", "net_arch=[8]"});
  Model model(Model::Kind::actor_critic, settings, spec, 0.9, 1, {});
  Progress progress{.budget = 1};
  const std::vector<float> obs{0.5};
  while (progress.updates < 300) {
    const Tensor input = model.input(obs);
    const Tensor errors =
        model.actor(input).sub(1.5).square().add(model.critic(input).sub(3).square());
    model.minimize(errors.add(model.log_std().add(1).square()).sum(), progress);
  }
  Model target(Model::Kind::actor_critic, settings, spec, 0.9, 2, {});
  target.track(model, 1);
  const Insight insight = target.policy()->inspect({obs});
  EXPECT_NEAR(insight.preferences[0], 1.5, 0.01);
  EXPECT_NEAR(*insight.value, 3, 0.01);
  EXPECT_NEAR(target.log_std().item<float>(), -1, 0.01);
  EXPECT_THAT([&] { model.minimize(model.log_std().log().sqrt().sum(), progress); },
              fails_with<NumericError>("the model"));
}

// The reward is -(a - 1.5)² in the box [0, 2], where the actor's own 0.5 is the best action.
TEST(Models, AQCriticTeachesAnActorAndEachPartLearnsAlone) {
  const EnvSpec spec{Space::uniform_box(-1, 1, {1}), Space::uniform_box(0, 2, {1})};
  const ModelSettings settings({"learning_rate=0.01", "net_arch=[16]", "model.n_critics=2"});
  for (const Model::Kind kind :
       {Model::Kind::deterministic_actor_critic, Model::Kind::soft_actor_critic}) {
    Model model(kind, settings, spec, 0, 1, {});
    Progress progress{.budget = 1};
    const std::vector<float> obs(21, 0.5F);
    const Tensor input = model.input(obs);
    const Tensor tried = at::linspace(-1, 1, 21).unsqueeze(1);
    const Tensor rewards =
        at::tensor(model.env_actions(tried)).sub(1.5).square().neg().unsqueeze(1);
    const Tensor first_actions = model.actor(input).detach();
    EXPECT_EQ(first_actions.size(1), kind == Model::Kind::soft_actor_critic ? 2 : 1);
    const auto actor_loss = [&] {
      return model.critic(input, model.actor(input).narrow(1, 0, 1).tanh()).amin(1).mean().neg();
    };
    model.minimize(actor_loss(), progress, Model::Part::critics);
    while (progress.updates < 600) {
      model.minimize(model.critic(input, tried).sub(rewards).square().mean(), progress,
                     Model::Part::critics);
    }
    EXPECT_TRUE(model.actor(input).equal(first_actions));
    const Tensor learned_values = model.critic(input, tried).detach();
    EXPECT_EQ(learned_values.size(1), 2);
    for (int step = 0; step < 200; ++step) {
      model.minimize(actor_loss(), progress, Model::Part::actor);
    }
    EXPECT_TRUE(model.critic(input, tried).equal(learned_values));
    EXPECT_EQ(progress.updates, 600);

    TensorFile checkpoint;
    model.archive(Archive::saving(checkpoint));
    Model restored(kind, settings, spec, 0, 2, {});
    restored.archive(Archive::loading(checkpoint));
    Model target(kind, settings, spec, 0, 3, {});
    target.track(restored, 1);
    const TemporaryFolder folder;
    save_policy(*target.policy(), folder / "policy");
    const Insight insight = load_policy(folder / "policy")->inspect({std::span(obs).first(1)});
    EXPECT_NEAR(insight.preferences[0], 1.5, 0.1);
    EXPECT_NEAR(*insight.value, -actor_loss().item<float>(), 1e-5);
  }
}

TEST(Models, AKindThatDoesNotFitIsNamed) {
  const EnvSpec choices{Space::uniform_box(-1, 1, {1}), Space::discrete(2)};
  const auto make = [&](Model::Kind kind, const std::string& setting) {
    return [=] { Model(kind, ModelSettings({setting}), choices, 1, 0, {}); };
  };
  EXPECT_THAT(make(Model::Kind::soft_actor_critic, "net_arch=[4]"),
              fails_with("continuous actions"));
  EXPECT_THAT(make(Model::Kind::actor_critic, "model.n_critics=2"), fails_with("model.n_critics"));
}

}  // namespace
}  // namespace hone::test
