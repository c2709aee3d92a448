// Agents on another device than the CPU.

#include <hone/core/evaluate.hpp>

#include "agents/policy/policy_spec.hpp"
#include "tests/agents/devices.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

struct Outing {
  std::string agent;
  std::string env;
  std::string settings;
};

const std::string device_replay = "net_arch=[8] optimizer=sgd batch_size=8 learning_starts=20 ";
const std::string device_rollout = "net_arch=[8] optimizer=sgd n_envs=2 n_steps=8 ";
const std::string device_ppo = device_rollout + "batch_size=8 n_epochs=2 ";
const std::string device_search =
    "net_arch=[8] optimizer=sgd n_envs=4 simulations=4 eval_simulations=2 learning_starts=0 "
    "batch_size=8 ";

const std::vector<Outing> outings{
    {"ddqn", "CartPole", device_replay + "dueling=true norm_obs=true layer_norm=true"},
    {"dqn", "CartPole", device_replay + "n_heads=3 prior_scale=1 prioritized_replay=true"},
    {"dqn", "Catch", device_replay + "conv_channels=[4] frame_stack=2"},
    {"dqn", "TicTacToe", device_replay + "env.pool_every=20"},
    {"rainbow", "CartPole", device_replay + "n_atoms=5"},
    {"qrdqn", "FrozenLake", device_replay + "n_quantiles=5 embedding_size=3"},
    {"a2c", "Pendulum", device_rollout + "recurrent=gru recurrent_size=4"},
    {"a3c", "CartPole", device_rollout + "n_workers=1 round_steps=10"},
    {"ppo", "CartPole", device_ppo + "recurrent=lstm recurrent_size=4 target_kl=1"},
    {"ppo", "Pendulum", device_ppo + "use_sde=true rnd=true clip_range_vf=1"},
    {"ppo", "TicTacToe", device_ppo},
    {"ddpg", "Pendulum", device_replay + "norm_return=true prioritized_replay=true"},
    {"td3", "Pendulum", device_replay + "critic_min_weight=0.75"},
    {"sac", "Pendulum", device_replay + "use_sde=true"},
    {"alphazero", "TicTacToe", device_search + "residual_blocks=1 residual_channels=2"}};

Tensor weights_of(const Learner& learner, const Compute& compute) {
  const TemporaryFolder folder;
  TensorFile saved;
  load_policy(folder.write("policy", learner.policy_bytes()), compute)->save(saved);
  const auto [spec, encoder] = load_description(saved);
  Parameters parameters(spec.layout(), {});
  parameters.load(saved);
  return parameters.values();
}

class OnADevice : public testing::TestWithParam<std::size_t> {};

TEST_P(OnADevice, ItLearnsAsOnTheCpuAndEachGoesOnFromTheOthersFiles) {
  const auto& [agent, env_name, settings] = outings[GetParam()];
  const std::array places{Compute{Backend::torch, "cpu", 1},
                          Compute{Backend::torch, accelerator(), 1}};
  const std::size_t split_at = std::min(settings.find("env."), settings.size());
  const std::unique_ptr<EnvFactory> env = find_env(env_name).factory();
  configure(*env, settings.substr(split_at));
  const std::string own = settings.substr(0, split_at);

  Learner reference(agent, *env, own, places[0]);
  const Tensor untrained = weights_of(reference, places[0]);
  const Tensor wanted = weights_of(reference.train(96), places[0]);
  EXPECT_FALSE(is_within(wanted, untrained, 1e-5));
  const auto moved = wanted.sub(untrained).abs().max().item<double>();
  for (const int first : {0, 1}) {
    Learner before(agent, *env, own, places[first]);
    TensorFile checkpoint;
    before.train(96, 48).agent->archive(Archive::saving(checkpoint));
    Learner after(agent, *env, own, places[1 - first]);
    after.agent->archive(Archive::loading(checkpoint));
    after.progress = before.progress;
    EXPECT_TRUE(is_within(weights_of(after.train(96), places[first]), wanted, moved / 100));
    const EvalOptions few{.episodes = 1, .stochastic = true, .threads = 1};
    EXPECT_TRUE(std::isfinite(evaluate(*after.agent->policy(), *env, few).mean()));
  }
}

INSTANTIATE_TEST_SUITE_P(, OnADevice, testing::Range<std::size_t>(0, outings.size()),
                         [](const auto& test) {
                           return outings[test.param].agent + "_" + outings[test.param].env;
                         });

TEST(Transfers, KeepEachTensorsTypeShapeAndValues) {
  const at::Device device = start_engine({Backend::torch, accelerator()}).device;
  const Tensor floats = matrix(3, {1, 2, 3, 4, 5, 6});
  const std::array sent{mask_matrix(3, {1, 0, 1}), floats.t(), host_matrix(0, 2), floats};
  std::array moved = sent;
  Tensor undefined;
  upload({moved.data(), &undefined, &moved[1], &moved[2], &moved[3]}, device);
  EXPECT_FALSE(undefined.defined());
  EXPECT_EQ(moved[0].device(), device);
  EXPECT_TRUE(to_host(moved[0]).equal(sent[0]));
  download(std::span(moved).subspan(1));
  for (std::size_t i = 1; i < sent.size(); ++i) {
    EXPECT_TRUE(moved[i].equal(sent[i])) << i;
  }
}

// Uploads and waits in one round, after the first few.
std::pair<int, int> transfers_of(const Outing& outing, const std::string& more) {
  const std::unique_ptr<EnvFactory> env = find_env(outing.env).factory();
  Learner learner(outing.agent, *env, outing.settings + " " + more,
                  {Backend::torch, accelerator(), 1});
  learner.train(1000, 64);
  traffic().uploads = traffic().slow_uploads = traffic().downloads = 0;
  learner.agent->advance(learner.progress);
  EXPECT_EQ(traffic().slow_uploads, 0) << outing.agent;
  return {traffic().uploads, traffic().downloads};
}

class CountedTransfers : public testing::Test {
 protected:
  void SetUp() override {
    if (accelerator() != "simulated") {
      GTEST_SKIP() << "only the simulated device counts them";
    }
  }

  const std::string replay_ = device_replay + "train_freq=1 ";
  const std::string greedy_ = replay_ + "exploration_initial_eps=0 exploration_final_eps=0 ";
  const std::string rollout_ = "net_arch=[8] n_envs=8 n_steps=1 batch_size=8 ";
};

// A round here is one step of the environments and one update. Acting takes a transfer each way,
// the update uploads its minibatch, and the metrics come down at the end.
TEST_F(CountedTransfers, AreFewAndFromPinnedMemory) {
  EXPECT_EQ(transfers_of({"ddqn", "CartPole", greedy_}, ""), std::pair(2, 2));
  EXPECT_EQ(transfers_of({"ddpg", "Pendulum", replay_}, ""), std::pair(2, 2));
  // Acting uploads its noise too.
  EXPECT_EQ(transfers_of({"sac", "Pendulum", replay_}, ""), std::pair(3, 2));
  // It also values the rollout, and its last observation.
  EXPECT_EQ(transfers_of({"ppo", "CartPole", rollout_}, "n_epochs=1"), std::pair(4, 4));
}

TEST_F(CountedTransfers, AnUpdateUploadsOnceAndWaitsOnlyForPrioritiesAndTargetKl) {
  const std::string schedules = "optimizer=adamw lr_schedule=linear max_grad_norm=1 ";
  const std::vector<std::pair<Outing, int>> cases{
      {{"ddqn", "CartPole", greedy_ + schedules + "n_heads=3 prior_scale=1 dueling=true"}, 0},
      {{"qrdqn", "CartPole", greedy_ + "n_quantiles=5"}, 0},
      {{"dqn", "CartPole", greedy_ + "distribution=categorical prioritized_replay=true"}, 1},
      {{"td3", "Pendulum", replay_ + schedules + "norm_return=true"}, 0},
      {{"sac", "Pendulum", replay_ + schedules + "norm_return=true"}, 0},
      {{"sac", "Pendulum", replay_ + "prioritized_replay=true"}, 1},
      {{"ppo", "Pendulum", rollout_ + schedules + "clip_schedule=linear"}, 0},
      {{"ppo", "Pendulum", rollout_ + "target_kl=100"}, 1}};
  for (const auto& [outing, waits] : cases) {
    const std::string count = outing.agent == "ppo" ? "n_epochs=" : "gradient_steps=";
    const auto [uploads, downloads] = transfers_of(outing, count + "2");
    EXPECT_EQ(transfers_of(outing, count + "4"), std::pair(uploads + 2, downloads + 2 * waits))
        << outing.agent << " " << outing.settings;
  }
}

TEST(UpdateMetrics, AddUpOnADeviceAsOnTheCpuAndANanEndsTheRound) {
  for (const std::string& name : {std::string("cpu"), accelerator()}) {
    const at::Device device = start_engine({Backend::torch, name}).device;
    UpdateMetrics metrics;
    for (const double first : {3.0, 1.0}) {
      for (const double value : {first, 0.5}) {
        metrics.add("mean", make_scalar(value, device), -2);
        metrics.raise("highest", make_scalar(value, device));
        metrics.set("last", make_scalar(value, device));
        metrics.require_finite(make_scalar(value, device), "the loss");
      }
      EXPECT_EQ(take_metrics(metrics),
                (std::map<std::string, double>{
                    {"mean", -first - 0.5}, {"highest", first}, {"last", 0.5}}));
    }
    const auto diverge = [&] {
      metrics.require_finite(make_scalar(INFINITY, device), "the loss");
      take_metrics(metrics);
    };
    EXPECT_THAT(diverge, fails_with<NumericError>("the loss is NaN or infinite"));
  }
}

TEST_F(CountedTransfers, NetworksAndMinibatchesAreCheckedAgainstTheDevicesOwnMemory) {
  const std::unique_ptr<EnvFactory> env = find_env("CartPole").factory();
  for (const char* settings : {"net_arch=[4096,4096]", "batch_size=1000000"}) {
    const auto make = [&] { Learner("dqn", *env, settings, {Backend::torch, accelerator(), 1}); };
    EXPECT_THAT(make, fails_with("500.0 MB of memory on simulated"));
  }
}

}  // namespace
}  // namespace hone::test
