#include "agents/algorithms/bc.hpp"

#include <hone/core/error.hpp>
#include <hone/core/role_policies.hpp>

#include "agents/backends/backends.hpp"
#include "agents/losses/fused/twins.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "core/base/text.hpp"
#include "core/players/multi_factory.hpp"

namespace hone {

// One gradient step on the loss of losses/cloning.hpp, for recorded pairs (s, a):
//   loss = -log π(a | s) - ent_coef H(π(s))
void Bc::update(const Examples& batch) {
  outputs_ = {actor_->forward({batch.obs})[0], log_std_};
  const auto& loss = cloning_(outputs_, batch);
  metrics_.require_finite(loss.value, "the cloning loss");
  actor_->backward(loss.gradient[0]);
  if (log_std_.defined()) {
    accumulate(log_std_gradient_, loss.gradient[1], parameters_.engine());
  }
  metrics_.add("train/grad_norm", optimizer_.step(metrics_));
  metrics_.add("train/loss", loss.negative_log_likelihood);
  metrics_.add("train/entropy", loss.entropy);
}

void Bc::advance(Progress& progress) {
  progress.metrics.set("train/learning_rate", optimizer_.set_progress(progress.fraction()));
  const std::int64_t before = progress.steps;
  for (int step = 0; step < settings_.gradient_steps; ++step) {
    const std::span<const int> rows = demonstrations_.draw(settings_.batch_size);
    updating_(demonstrations_.gather(rows, encoder_, spec_.stretched),
              [this](const Examples& batch) { update(batch); });
    progress.steps += std::ssize(rows) * parameters_.engine().team->size();
    ++progress.updates;
  }
  metrics_.report(progress.metrics);
  progress.metrics.set("train/epochs",
                       static_cast<double>(progress.steps) /
                           static_cast<double>(demonstrations_.training_rows().size()));
  // At this interval it takes about a tenth of the arithmetic.
  const std::int64_t interval = 3 * std::ssize(demonstrations_.validation_rows());
  if (interval > 0 &&
      (progress.steps / interval > before / interval || progress.steps >= progress.budget)) {
    progress.metrics.set("train/validation_loss", validation_loss());
  }
}

// The mean of -log π(a | s) over all steps of the episodes that are held out.
double Bc::validation_loss() {
  const std::span<const int> all = demonstrations_.validation_rows();
  double sum = 0;
  for (std::span<const int> rest = all; !rest.empty();) {
    const auto rows = rest.first(std::min<std::size_t>(settings_.batch_size, rest.size()));
    rest = rest.subspan(rows.size());
    scoring_(demonstrations_.gather(rows, encoder_, spec_.stretched),
             [this](const Examples& batch) {
               outputs_ = {actor_->infer({batch.obs})[0], log_std_};
               score_.start(cloning_(outputs_, batch).negative_log_likelihood);
             });
    sum += static_cast<double>(rows.size()) * number_of(score_.take()[0]);
  }
  return sum / static_cast<double>(all.size());
}

namespace {

PolicySpec describe_clone(const BcSettings& settings, const EnvSpec& env,
                          const ObservationEncoder& encoder) {
  return {.action = env.action,
          .rule = env.action.is_choice() ? ActionRule::softmax : ActionRule::gaussian,
          .actor = settings.architecture.actor("actor", encoder, {head_width(env.action)}),
          .masked = env.masked,
          .stretched = elements_to_stretch(env.action, settings.scale_actions)};
}

Demonstrations read_data(const BcSettings& settings, const EnvSpec& env) {
  if (settings.data.empty()) {
    throw InputError(
        "it needs demonstrations; set data=FILE.csv, which `hone play` and `hone record` write");
  }
  return read_demonstrations(settings.data, env);
}

// Empty unless the environment has several roles.
std::string cloned_role(const EnvFactory& env) {
  const MultiFactory* multi = as_multi(env);
  if (multi == nullptr || multi->roster().spec.roles.size() == 1) {
    return "";
  }
  const std::optional<int> learner = multi->sole_learner();
  if (!learner) {
    throw InputError(
        "bc clones one role; set env.role.NAME of each other role to scripted, random or a run "
        "folder");
  }
  return multi->roster().spec.roles[*learner].name;
}

}  // namespace

Bc::Bc(const BcSettings& settings, const EnvFactory& env, std::uint64_t seed,
       const Compute& compute)
    : settings_(settings),
      role_(cloned_role(env)),
      encoder_(env.spec().observation, settings.encoder),
      spec_(describe_clone(settings, env.spec(), encoder_)),
      demonstrations_(read_data(settings, env.spec()), env.spec(), settings.validation_fraction,
                      seed, team_of(compute)),
      parameters_(spec_.layout(), start_engine(compute, spec_.actor)),
      actor_(make_network(spec_.actor, parameters_)),
      cloning_(make_cloning_loss({settings.ent_coef, spec_.action}, parameters_.engine())),
      optimizer_(settings.optimizer, parameters_, "the policy"),
      updating_(parameters_.engine()),
      scoring_(parameters_.engine()) {
  require_room(std::array{spec_.actor}, settings.batch_size, parameters_.engine().device);
  if (settings.validation_fraction > 0 && demonstrations_.validation_rows().empty() &&
      team_of(compute).leads()) {
    warn("the data is a single episode, so none is held out and there is no validation loss");
  }
  demonstrations_.fit(encoder_);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  initialize_orthogonal(parameters_, spec_.actor, weights, 0.01);
  if (spec_.has_free_log_std()) {
    log_std_ = parameters_.value("log_std");
    log_std_gradient_ = parameters_.gradient("log_std");
    centre_on_box(parameters_, spec_.actor, unstretched(spec_.action, spec_.stretched));
  }
}

std::unique_ptr<Policy> Bc::policy() const {
  std::unique_ptr<Policy> clone = make_policy(spec_, encoder_, {&parameters_});
  if (role_.empty()) {
    return clone;
  }
  std::vector<RolePolicies::Entry> entries;
  entries.push_back({role_, std::move(clone)});
  return std::make_unique<RolePolicies>(std::move(entries));
}

void Bc::archive(const Archive& archive) {
  demonstrations_.archive(archive.part("data"));
  encoder_.archive(archive.part("encoder"));
  parameters_.archive(archive.part("actor"));
  optimizer_.archive(archive.part("optimizer"));
  archive.vector("stretched", spec_.stretched);
  archive.require(can_stretch(spec_.action, spec_.stretched), "stretched");
}

void Bc::init_from(const TensorFile& saved) {
  const std::optional<TensorFile> own = role_.empty() ? saved : RolePolicies::part_of(saved, role_);
  if (!own) {
    throw InputError("--init-from has no policy for the role " + role_);
  }
  spec_.stretched = adopt_policy(*own, spec_, encoder_, {&parameters_}).stretched;
}

void BcSettings::declare(Settings& settings) {
  settings.add("data", data, "CSV files of trajectories to learn from");
  settings
      .add("validation_fraction", validation_fraction,
           "Fraction of the episodes that are not learned from, and give the validation loss")
      .at_least(0)
      .below(1);
  settings.add("batch_size", batch_size, "Recorded steps in a minibatch").between(1, 1e6);
  settings.add("gradient_steps", gradient_steps, "Gradient steps in a round").between(1, 1e6);
  settings.add("ent_coef", ent_coef, "Weight of the entropy bonus").at_least(0);
  encoder.declare(settings);
  architecture.declare(settings, false);
  declare_action_scaling(settings, scale_actions);
  optimizer.declare(settings);
}

}  // namespace hone
