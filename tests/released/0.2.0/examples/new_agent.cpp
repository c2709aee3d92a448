// A new agent in one file, to copy and change: PPO (Schulman et al. 2017), whose loss is ordinary
// autograd. Hone adds the run loop, logs, evaluation, checkpoints and a policy that exports.

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <hone/agents/model.hpp>
#include <hone/agents/train.hpp>
#include <hone/core/error.hpp>
#include <hone/envs/envs.hpp>
#include <iostream>
#include <numbers>

namespace {

using at::Tensor;

struct MyPpoSettings {
  int n_envs = 16;
  int n_steps = 64;
  int n_epochs = 8;
  int batch_size = 256;
  double gamma = 0.98;
  double gae_lambda = 0.9;
  double clip_range = 0.2;
  double vf_coef = 0.5;
  double ent_coef = 0;
  hone::ModelSettings model{
      {"norm_obs=true", "learning_rate=0.003", "lr_schedule=linear", "max_grad_norm=0.5"}};

  void declare(hone::Settings& settings) {
    settings.add("n_envs", n_envs, "Number of parallel environments").at_least(1);
    settings.add("n_steps", n_steps, "Steps of each environment in a rollout").at_least(1);
    settings.add("n_epochs", n_epochs, "Epochs of gradient steps on each rollout").at_least(1);
    settings.add("batch_size", batch_size, "Samples in a minibatch").at_least(1);
    settings.add("gamma", gamma, "Discount factor").between(0, 1);
    settings.add("gae_lambda", gae_lambda, "λ of generalised advantage estimation").between(0, 1);
    settings.add("clip_range", clip_range, "Clipping parameter ε").above(0);
    settings.add("vf_coef", vf_coef, "Weight of the value loss").at_least(0);
    settings.add("ent_coef", ent_coef, "Weight of the entropy bonus").at_least(0);
    model.declare(settings);
  }
};

class MyPpo final : public hone::Agent {
 public:
  MyPpo(const MyPpoSettings& settings, const hone::EnvFactory& env, std::uint64_t seed,
        const hone::Compute& compute)
      : settings_(settings),
        space_(env.spec().action),
        model_(hone::Model::Kind::actor_critic, settings.model, env.spec(), settings.gamma, seed,
               compute),
        envs_(env.make_batch({.size = settings.n_envs, .seed = seed})),
        rng_(hone::derive_seed(seed, {.purpose = hone::Purpose::acting})) {
    if (env.spec().masked || (space_.is_choice() && space_.size() > 1)) {
      throw hone::InputError("my_ppo takes Discrete or Box actions, and no action masks");
    }
  }

  // One round: a rollout, and then epochs of gradient steps on its shuffled minibatches.
  void advance(hone::Progress& progress) override {
    const Batch rollout = collect(progress);
    for (int epoch = 0; epoch < settings_.n_epochs; ++epoch) {
      const Tensor order = draw(rollout.advantage, [&] { return rng_.uniform(); }).argsort();
      for (const Tensor& rows : order.split(settings_.batch_size)) {
        model_.minimize(loss(rollout.select(rows), progress.metrics), progress);
      }
    }
  }

  std::unique_ptr<hone::Policy> policy() const override { return model_.policy(); }
  void init_from(const hone::TensorFile& saved) override { model_.init_from(saved); }
  hone::Backend backend() const override { return hone::Backend::torch; }

  // With all state in here, a resumed run ends exactly as an unbroken one.
  void archive(const hone::Archive& archive) override {
    model_.archive(archive.part("model"));
    envs_->archive(archive.part("envs"));
    archive.stream("rng", rng_);
  }

 private:
  // A row for each sample.
  struct Batch {
    Tensor input, action, log_prob, advantage, value_target;

    Batch select(const Tensor& rows) const {
      const auto of = [&](const Tensor& all) { return all.index_select(0, rows); };
      return {of(input), of(action), of(log_prob), of(advantage), of(value_target)};
    }
  };

  // Equations 7 and 9, with ρ = π(a | s) / π_old(a | s):
  //   -min(ρ A, clip(ρ, 1 - ε, 1 + ε) A) + vf_coef (V(s) - R)² - ent_coef H(π(s))
  Tensor loss(const Batch& batch, hone::Metrics& metrics) const {
    const Tensor head = model_.actor(batch.input);
    const Tensor ratio = (log_prob(head, batch.action) - batch.log_prob).exp();
    const Tensor clipped = ratio.clamp(1 - settings_.clip_range, 1 + settings_.clip_range);
    const Tensor advantage =
        (batch.advantage - batch.advantage.mean()) / (batch.advantage.std(false) + 1e-8);
    const Tensor policy_loss = -at::minimum(ratio * advantage, clipped * advantage).mean();
    const Tensor value_loss = at::mse_loss(model_.critic(batch.input), batch.value_target);
    metrics.add("train/value_loss", value_loss.item<double>());
    return policy_loss + settings_.vf_coef * value_loss - settings_.ent_coef * entropy(head);
  }

  Batch collect(hone::Progress& progress) {
    const at::NoGradGuard no_gradients;
    std::vector<Tensor> inputs;
    std::vector<Tensor> actions;
    std::vector<Tensor> advantages;
    std::vector<Tensor> goes_on;
    for (int step = 0; step < settings_.n_steps; ++step) {
      model_.observe(envs_->current().obs);
      const Tensor& input = inputs.emplace_back(model_.input(envs_->current().obs));
      const Tensor& action = actions.emplace_back(sample(model_.actor(input)));
      const hone::VecStep& result = envs_->step(for_env(action));
      progress.count(result);

      const auto floats = [&](const auto& row) { return at::tensor(at::ArrayRef(row)).to(input); };
      const Tensor terminated = floats(result.terminated);
      const Tensor truncated = floats(result.truncated);
      // After a time limit `obs` is of the next episode, so the value is that of `final_obs`.
      const Tensor next = at::where(truncated.unsqueeze(1) > 0, model_.input(result.final_obs),
                                    model_.input(result.obs));
      const Tensor future = settings_.gamma * (1 - terminated) * model_.critic(next);
      advantages.push_back(floats(result.rewards) + future - model_.critic(input));
      goes_on.push_back(1 - terminated - truncated);
    }
    // Generalised advantage estimation turns those TD errors into A_t = δ_t + γ λ A_t+1.
    for (int step = settings_.n_steps - 2; step >= 0; --step) {
      advantages[step] +=
          settings_.gamma * settings_.gae_lambda * goes_on[step] * advantages[step + 1];
    }
    const Tensor input = at::cat(inputs);
    const Tensor action = at::cat(actions);
    const Tensor advantage = at::cat(advantages);
    return {input, action, log_prob(model_.actor(input), action), advantage,
            advantage + model_.critic(input)};
  }

  // The actor's head is logits for a discrete action, and else a Gaussian's means.
  Tensor sample(const Tensor& head) {
    if (space_.is_choice()) {  // by the Gumbel-max trick
      const Tensor noise = draw(head, [&] { return -std::log(-std::log(rng_.uniform())); });
      return (head + noise).argmax(1, true);
    }
    return head + model_.log_std().exp() * draw(head, [&] { return rng_.normal(); });
  }

  Tensor log_prob(const Tensor& head, const Tensor& action) const {
    if (space_.is_choice()) {
      return head.log_softmax(1).gather(1, action).squeeze(1);
    }
    const Tensor z = (action - head) / model_.log_std().exp();
    return -((z.square() + std::log(2 * std::numbers::pi)) / 2 + model_.log_std()).sum(1);
  }

  Tensor entropy(const Tensor& head) const {
    if (space_.is_choice()) {
      return -(head.softmax(1) * head.log_softmax(1)).sum(1).mean();
    }
    return (model_.log_std() + std::log(2 * std::numbers::pi * std::numbers::e) / 2).sum();
  }

  // The environment gets a box's action clipped. The loss keeps the sample itself.
  std::vector<float> for_env(const Tensor& action) const {
    const Tensor clipped =
        action.to(at::kCPU, at::kFloat).clamp(at::tensor(space_.low()), at::tensor(space_.high()));
    return {clipped.data_ptr<float>(), clipped.data_ptr<float>() + clipped.numel()};
  }

  // Random numbers come from the agent's own stream, since LibTorch's generator is global.
  template <class Generator>
  static Tensor draw(const Tensor& like, Generator generator) {
    std::vector<double> numbers(like.numel());
    std::ranges::generate(numbers, generator);
    return at::tensor(numbers).view(like.sizes()).to(like);
  }

  MyPpoSettings settings_;
  hone::Space space_;
  hone::Model model_;
  std::unique_ptr<hone::VecEnv> envs_;
  hone::Rng rng_;
};

}  // namespace

// Usage: new_agent [ENV [SETTING...]], as in `new_agent Pendulum-v1 seed=3 gamma=0.9`. Run it again
// and it goes on from its checkpoint.
int main(int count, char** words) try {
  const hone::OpenedEnv env = hone::open_env(count > 1 ? words[1] : "CartPole-v1");
  const std::string run = "runs/my_ppo_" + env.id;
  const hone::TrainResult result = hone::train(
      "my_ppo", std::make_unique<hone::AgentFactoryWith<MyPpo, MyPpoSettings>>(), *env.factory,
      {.settings = {words + std::min(count, 2), words + count},
       .out = run,
       .resume = true,
       .env_name = env.id});
  std::cout << "Scored " << result.score->mean() << ". Next: hone plot " << run << " -o ppo.png\n";
} catch (const hone::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
