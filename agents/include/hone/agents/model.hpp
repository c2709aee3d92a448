#pragma once

#include <ATen/core/Tensor.h>

#include <hone/core/agent.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hone {

/// The settings of a `Model`'s networks and optimiser, under the names that the built-in agents
/// use.
class ModelSettings {
 public:
  /// `defaults` are such as "learning_rate=0.001".
  explicit ModelSettings(const std::vector<std::string>& defaults = {});

  void declare(Settings& settings);

 private:
  friend class Model;
  struct Values;
  std::shared_ptr<Values> values_;
};

/// Networks and their optimiser, for an agent of your own whose loss is ordinary autograd. Its
/// policies are ones that `hone eval`, `watch` and `export` take.
class Model {
 public:
  enum class Kind : std::uint8_t {
    /// The actor gives a value for each discrete action, and the policy takes the highest.
    action_values,
    /// The actor gives logits, or a Gaussian's means, and a critic gives the state's value.
    actor_critic,
    /// For a bounded box, as in DDPG and TD3. The policy's action is the tanh of what the actor
    /// gives, stretched to the box. There are `model.n_critics` Q(s, a) critics.
    deterministic_actor_critic,
    /// The same as in SAC. The actor gives a Gaussian's means and then as many log standard
    /// deviations. The policy clamps those to [-20, 2], and takes the tanh of a sample.
    soft_actor_critic,
  };

  /// With Q(s, a) critics, each of these has an optimiser of its own.
  enum class Part : std::uint8_t { actor, critics };

  /// `gamma` is the discount that its values are meant under.
  Model(Kind kind, const ModelSettings& settings, const EnvSpec& env, double gamma,
        std::uint64_t seed, const Compute& compute);
  ~Model();

  /// Adds rows of observations to the statistics that `norm_obs` uses.
  void observe(std::span<const float> rows);
  /// Rows of observations as the networks read them, on their device.
  at::Tensor input(std::span<const float> rows) const;

  /// For each row of `input`, a column for each option or each element of the action.
  at::Tensor actor(const at::Tensor& input) const;
  /// One value for each row.
  at::Tensor critic(const at::Tensor& input) const;
  /// Q(s, a), with a column for each critic. `actions` has a row for each row of `input`, in
  /// [-1, 1].
  at::Tensor critic(const at::Tensor& input, const at::Tensor& actions) const;
  /// Of an `actor_critic`'s Gaussian, for each element of a box action.
  at::Tensor log_std() const;
  /// Rows of actions in [-1, 1], stretched to the box as the environment takes them.
  std::vector<float> env_actions(const at::Tensor& actions) const;

  /// One step of the optimiser, which is counted and logged. Throws NumericError on a NaN.
  void minimize(const at::Tensor& loss, Progress& progress);
  /// The same for one part, which leaves the other as it is. Only the critics' steps are counted.
  void minimize(const at::Tensor& loss, Progress& progress, Part part);
  /// Moves a share `tau` of the way to a model of the same shape, as a target network does.
  void track(const Model& source, double tau);

  /// These three serve `Agent`'s methods of the same names. Its backend is `Backend::torch`.
  std::unique_ptr<Policy> policy() const;
  void archive(const Archive& archive);
  void init_from(const TensorFile& saved);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace hone
