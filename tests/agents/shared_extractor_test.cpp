#include <hone/core/evaluate.hpp>

#include "agents/algorithms/off_policy_agent.hpp"
#include "agents/algorithms/ppo.hpp"
#include "agents/backends/backends.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

class SharedExtractor : public testing::TestWithParam<Backend> {
 protected:
  Learner make(const std::string& agent, const std::string& settings) const {
    return {agent, env_, "conv_channels=[3] features_dim=9 net_arch=[5] " + settings,
            Compute{GetParam(), "cpu", 1}};
  }

  static TensorFile policy_of(const Learner& learner) {
    TensorFile file;
    learner.agent->policy()->save(file);
    return file;
  }

  Space image_ = Space::bytes({2, 4, 5});
  Scripted env_{{{image_, Space::box({-1}, {1}), 6}, [this](Moment& now, Action action) {
                   image_.sample(now.rng, now.obs);
                   return StepResult{action[0]};
                 }}};
};

// The whole actor and the whole critic, as a policy runs them, each pass through the extractor.
TEST_P(SharedExtractor, GetsTheGradientsOfActorAndCriticTogether) {
  const Learner learner = make("ppo", "share_features_extractor=true");
  ActorCritic& model = dynamic_cast<Ppo&>(*learner.agent).model();
  Parameters whole(model.parameters().layout(), engine_of(Backend::torch));
  whole.copy_from(model.parameters());
  Rng rng;
  Samples batch(4, {.obs = image_.size()});
  batch.obs = normal_matrix(4, image_.size(), rng);
  const ActorCriticOutputs gradient{normal_matrix(4, 1, rng, 100), host_matrix(1, 1)[0],
                                    normal_matrix(4, 1, rng)};
  const ActorCriticOutputs outputs = model.forward(batch);
  for (const auto& [spec, output, upstream] :
       {std::tuple(model.description().actor, outputs.head, gradient.head),
        {model.description().critics[0], outputs.values, gradient.values}}) {
    const auto network = make_network(spec, whole);
    EXPECT_TRUE(is_within(output, network->forward({batch.obs})[0], 5e-6));
    network->backward(upstream);
  }
  model.backward(gradient);
  EXPECT_TRUE(is_relatively_within(model.parameters().gradients(), whole.gradients(), 1e-5));
  EXPECT_EQ(model.parameters().layout().find("critic.conv0.weight"), nullptr);
}

TEST_P(SharedExtractor, LearnsOnlyFromTheActorsLossOffPolicy) {
  const auto moves = [&](int policy_delay) {
    Learner learner = make("td3", concat("share_features_extractor=true learning_starts=0 "
                                         "batch_size=4 policy_delay=",
                                         policy_delay));
    const TensorFile before = policy_of(learner);
    const TensorFile after = policy_of(learner.train(8));
    const auto has_moved = [&](const std::string& name) {
      return listed(before.get<float>(name)) != listed(after.get<float>(name));
    };
    return std::array{has_moved("critic1.layer0.weight"), has_moved("actor.conv0.weight")};
  };
  EXPECT_THAT(moves(100), ElementsAre(true, false));
  EXPECT_THAT(moves(2), ElementsAre(true, true));
}

// With tau=1 the targets are the online networks after each update, the extractor included.
TEST_P(SharedExtractor, HasATargetNetworkThatFollowsIt) {
  const auto gap = [&](const std::string& tau) {
    Learner learner = make(
        "sac",
        "share_features_extractor=true learning_starts=0 batch_size=4 learning_rate=0.01 " + tau);
    Critics& critics = dynamic_cast<OffPolicyAgent&>(*learner.train(8).agent).critics;
    critics.networks().update_targets(1);
    Rng rng;
    const Tensor obs = normal_matrix(4, image_.size(), rng);
    const Tensor actions = normal_matrix(4, 1, rng);
    const Tensor target = critics.target_values({obs}, actions)[1];
    return critics.forward(critics.features_of({obs}), actions)[1]
        .sub(target)
        .norm()
        .item<double>();
  };
  EXPECT_LT(gap("tau=1"), 1e-6);
  EXPECT_GT(gap("tau=0.01"), 1e-3);
}

TEST_P(SharedExtractor, StartsFromAPolicyThatHadNoneButNotTheOtherWayRound) {
  Learner apart = make("a2c", "");
  const Learner sharing = make("a2c", "share_features_extractor=true");
  testing::internal::CaptureStderr();
  sharing.agent->init_from(policy_of(apart.train(20)));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("values must be learned again"));
  EXPECT_EQ(evaluate(*sharing.agent->policy(), env_, {}).mean(),
            evaluate(*apart.agent->policy(), env_, {}).mean());
  EXPECT_THAT([&] { apart.agent->init_from(policy_of(sharing)); },
              fails_with("share_features_extractor=true"));
}

INSTANTIATE_TEST_SUITE_P(, SharedExtractor, both_backends(), backend_suffix);

}  // namespace
}  // namespace hone::test
