// A new agent, whose loss is ordinary autograd: PQN (Gallici et al. 2025, "Simplifying Deep
// Temporal Difference Learning"). It is Q(λ) on fresh rollouts, with no replay and no target
// network.

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <hone/agents/model.hpp>
#include <hone/agents/train.hpp>
#include <hone/core/error.hpp>
#include <hone/envs/envs.hpp>
#include <iostream>

namespace {

struct PqnSettings {
  int n_envs = 16;
  int n_steps = 32;
  int n_epochs = 8;
  double gamma = 0.99;
  double lambda = 0.9;
  hone::ModelSettings model{{"layer_norm=true", "activation=relu", "norm_obs=true",
                             "learning_rate=0.003", "lr_schedule=linear", "max_grad_norm=10"}};

  void declare(hone::Settings& settings) {
    settings.add("n_envs", n_envs, "Environments that step together").at_least(1);
    settings.add("n_steps", n_steps, "Steps of each in a rollout").at_least(1);
    settings.add("n_epochs", n_epochs, "Passes over each rollout").at_least(1);
    settings.add("gamma", gamma, "Discount").between(0, 1);
    settings.add("lambda", lambda, "Weight of the longer returns").between(0, 1);
    model.declare(settings);
  }
};

class Pqn final : public hone::Agent {
 public:
  Pqn(const PqnSettings& settings, const hone::EnvFactory& env, std::uint64_t seed,
      const hone::Compute& compute)
      : settings_(settings),
        model_(hone::Model::Kind::action_values, settings.model, env.spec(), settings.gamma, seed,
               compute),
        envs_(env.make_batch({.size = settings.n_envs, .seed = seed})),
        rng_(hone::derive_seed(seed, {.purpose = hone::Purpose::acting})) {
    if (env.spec().masked) {
      throw hone::InputError("pqn takes no action masks");
    }
  }

  void advance(hone::Progress& progress) override {
    std::vector<Step> steps;
    steps.reserve(settings_.n_steps);
    while (std::ssize(steps) < settings_.n_steps) {
      steps.push_back(collect(progress));
    }
    std::vector<at::Tensor> inputs;
    std::vector<at::Tensor> actions;
    std::vector<at::Tensor> returns{steps.back().next_value};
    for (; !steps.empty(); steps.pop_back()) {
      const Step& step = steps.back();
      const at::Tensor future =
          step.next_value.lerp(returns.back(), settings_.lambda * (1 - step.truncated));
      returns.push_back(step.reward + settings_.gamma * (1 - step.terminated) * future);
      inputs.push_back(step.input);
      actions.push_back(step.action);
    }
    const at::Tensor targets = at::cat(at::TensorList(returns).slice(1));
    for (int epoch = 0; epoch < settings_.n_epochs; ++epoch) {
      const at::Tensor q = model_.actor(at::cat(inputs)).gather(1, at::cat(actions).unsqueeze(1));
      model_.minimize(at::mse_loss(q.squeeze(1), targets), progress);
    }
  }

  std::unique_ptr<hone::Policy> policy() const override { return model_.policy(); }
  void init_from(const hone::TensorFile& saved) override { model_.init_from(saved); }
  hone::Backend backend() const override { return hone::Backend::torch; }

  void archive(const hone::Archive& archive) override {
    model_.archive(archive.part("model"));
    envs_->archive(archive.part("envs"));
    archive.stream("rng", rng_);
  }

 private:
  // A row for each environment.
  struct Step {
    at::Tensor input, action, reward, terminated, truncated, next_value;
  };

  Step collect(hone::Progress& progress) {
    const at::NoGradGuard no_gradients;
    model_.observe(envs_->current().obs);
    const at::Tensor input = model_.input(envs_->current().obs);
    const at::Tensor q = model_.actor(input).cpu();
    const double epsilon = std::max(0.05, 1 - 5 * progress.fraction());
    std::vector<float> actions(settings_.n_envs);
    for (int row = 0; row < settings_.n_envs; ++row) {
      actions[row] = rng_.uniform() < epsilon
                         ? static_cast<float>(rng_.below(static_cast<int>(q.size(1))))
                         : q[row].argmax().item<float>();
    }
    const hone::VecStep& result = envs_->step(actions);
    progress.count(result);

    const auto floats = [&](const auto& values) { return at::tensor(values).to(input); };
    const auto value_of = [&](const auto& obs) { return model_.actor(model_.input(obs)).amax(1); };
    // After a time limit `obs` is of the next episode, so the value is that of `final_obs`.
    const at::Tensor truncated = floats(at::ArrayRef(result.truncated));
    return {input,
            floats(at::ArrayRef(actions)).to(at::kLong),
            floats(at::ArrayRef(result.rewards)),
            floats(at::ArrayRef(result.terminated)),
            truncated,
            at::where(truncated > 0, value_of(result.final_obs), value_of(result.obs))};
  }

  PqnSettings settings_;
  hone::Model model_;
  std::unique_ptr<hone::VecEnv> envs_;
  hone::Rng rng_;
};

}  // namespace

// Arguments are settings, such as seed=3. Run it again and it goes on from its checkpoint.
int main(int count, char** words) {
  const hone::OpenedEnv env = hone::open_env("CartPole-v1");
  const hone::TrainResult result =
      hone::train("pqn", std::make_unique<hone::AgentFactoryWith<Pqn, PqnSettings>>(), *env.factory,
                  {.settings = {words + 1, words + count},
                   .out = "runs/pqn",
                   .resume = true,
                   .env_name = env.id});
  std::cout << "Scored " << result.score->mean() << ". Next: hone plot runs/pqn -o pqn.png\n";
}
