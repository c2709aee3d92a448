#include <ATen/ops/cat.h>

#include <deque>
#include <hone/agents/model.hpp>
#include <hone/core/error.hpp>

#include "agents/backends/torch_function.hpp"
#include "agents/distributions/box.hpp"
#include "agents/distributions/likelihood.hpp"
#include "agents/models/architecture.hpp"
#include "agents/models/critics.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "agents/tensor/transfer.hpp"
#include "core/env/action_requirements.hpp"
#include "core/io/config.hpp"

namespace hone {

struct ModelSettings::Values {
  EncoderSettings encoder;
  Architecture architecture;
  OptimizerSettings optimizer;
  int n_critics = 1;
};

ModelSettings::ModelSettings(const std::vector<std::string>& defaults)
    : values_(std::make_shared<Values>()) {
  Settings settings;
  declare(settings);
  settings.apply(parse_assignments(defaults, "ModelSettings"));
}

void ModelSettings::declare(Settings& settings) {
  if (values_.use_count() > 1) {  // a copy must not change its original
    values_ = std::make_shared<Values>(*values_);
  }
  values_->encoder.declare(settings);
  values_->architecture.declare_for_model(settings, true);
  values_->optimizer.declare_for_model(settings);
  settings.add("model.n_critics", values_->n_critics, "Number of Q(s, a) critics, where it has any")
      .between(1, most_critics);
}

namespace {

bool has_q_critics(Model::Kind kind) {
  return kind == Model::Kind::deterministic_actor_critic || kind == Model::Kind::soft_actor_critic;
}

PolicySpec describe_model(Model::Kind kind, const Architecture& architecture, int n_critics,
                          const EnvSpec& env, const ObservationEncoder& encoder) {
  const Space& action = env.action;
  if (action.kind() == Space::Kind::mixed) {
    throw InputError("a Model takes choices or quantities, and not both as in " +
                     action.describe() + "; ppo takes those");
  }
  const std::vector heads(kind == Model::Kind::soft_actor_critic ? 2 : 1, head_width(action));
  PolicySpec spec{
      .action = action, .actor = architecture.actor("actor", encoder, heads), .masked = env.masked};
  if (has_q_critics(kind)) {
    spec.rule = heads.size() == 1 ? ActionRule::squashed : ActionRule::squashed_gaussian;
    spec.critics = numbered_copies(
        architecture.critic("critic", encoder, require_bounded_box(action).size()), n_critics);
  } else if (n_critics != 1) {
    throw InputError("model.n_critics needs a model with Q(s, a) critics");
  } else if (kind == Model::Kind::actor_critic) {
    spec.rule = action.is_choice() ? ActionRule::softmax : ActionRule::gaussian;
    spec.critics = {architecture.critic("critic", encoder, 0)};
  } else if (action.kind() != Space::Kind::discrete || architecture.critic_arch) {
    throw InputError("a model of action values needs Discrete actions, and has no critic_arch");
  } else {
    spec.rule = ActionRule::greedy;
  }
  return spec;
}

std::int64_t count_observations(std::span<const float> rows, const ObservationEncoder& encoder) {
  TORCH_CHECK(rows.size() % encoder.space().size() == 0, "expected whole rows of observations");
  return std::ssize(rows) / encoder.space().size();
}

}  // namespace

// What one optimiser of a `Model` learns.
struct ParameterGroup {
  ParameterGroup(ParameterLayout layout, const OptimizerSettings& settings, const Engine& engine,
                 const std::string& subject)
      : parameters(std::move(layout), engine), optimizer(settings, parameters, subject) {}

  void archive(const Archive& archive) {
    parameters.archive(archive.part("parameters"));
    optimizer.archive(archive.part("optimizer"));
  }

  Parameters parameters;
  Optimizer optimizer;
  Learnables learnables;
};

struct Model::Parts {
  // A user's agent has no end of a round to check at, so this waits for the device.
  void minimize(std::span<ParameterGroup* const> learners, const Tensor& loss, std::string_view tag,
                Progress& progress) {
    const TorchScope scope = engine.scope();
    Learnables all;
    for (const ParameterGroup* group : learners) {
      all.add(group->learnables);
    }
    all.accumulate({loss});
    for (ParameterGroup* group : learners) {
      progress.metrics.set("train/learning_rate",
                           group->optimizer.set_progress(progress.fraction()));
      group->optimizer.step(metrics);
    }
    metrics.add(tag, loss.detach().to(at::kDouble).sum());
    metrics.report(progress.metrics);
  }

  PolicySpec spec;
  ObservationEncoder encoder;
  Engine engine;
  // The first has the actor, and the last the critics. They are one unless those are Q(s, a).
  std::deque<ParameterGroup> groups;
  std::optional<TorchFunction> actor;
  std::vector<TorchFunction> critics;
  Tensor log_std;
  UpdateMetrics metrics;
};

Model::Model(Kind kind, const ModelSettings& settings, const EnvSpec& env, double gamma,
             std::uint64_t seed, const Compute& compute) {
  const ModelSettings::Values& values = *settings.values_;
  if (values.encoder.frame_stack != 1) {
    throw InputError("frame_stack does not combine with a Model, which sees one frame at a time");
  }
  const TorchScope scope;
  const ObservationEncoder encoder(env.observation, values.encoder);
  parts_ = std::make_unique<Parts>(
      Parts{describe_model(kind, values.architecture, values.n_critics, env, encoder), encoder,
            start_engine(compute, "a loss under autograd")});
  PolicySpec& spec = parts_->spec;
  spec.gamma = gamma;
  std::deque<ParameterGroup>& groups = parts_->groups;
  if (has_q_critics(kind)) {
    groups.emplace_back(ParameterLayout().add(spec.actor), values.optimizer, parts_->engine,
                        "the actor");
    groups.emplace_back(layout_of(spec.critics), values.optimizer, parts_->engine, "the critics");
  } else {
    groups.emplace_back(spec.layout(), values.optimizer, parts_->engine, "the model");
  }

  auto& [parameters, optimizer, learnables] = groups.front();
  Rng rng(derive_seed(seed, {.purpose = Purpose::weights}));
  initialize_uniform(parameters, spec.actor, rng);
  parts_->actor.emplace(spec.actor.layers(), parameters, learnables);
  for (const NetworkSpec& critic : spec.critics) {
    initialize_uniform(groups.back().parameters, critic, rng);
    parts_->critics.emplace_back(critic.layers(), groups.back().parameters,
                                 groups.back().learnables);
  }
  if (spec.has_free_log_std()) {
    centre_on_box(parameters, spec.actor, env.action);
    parts_->log_std = leaf(parameters.value("log_std"));
    learnables.add(parts_->log_std, parameters.gradient("log_std"));
  }
}

Model::~Model() = default;

void Model::observe(std::span<const float> rows) {
  if (count_observations(rows, parts_->encoder) > 0) {
    parts_->encoder.observe(rows);
  }
}

Tensor Model::input(std::span<const float> rows) const {
  const ObservationEncoder& encoder = parts_->encoder;
  const Tensor encoded = host_matrix(count_observations(rows, encoder), encoder.width());
  encoder.encode(rows, elements(encoded));
  return to_device(encoded, parts_->engine.device);
}

Tensor Model::actor(const Tensor& input) const {
  const Heads heads = (*parts_->actor)({input}).heads;
  return heads.size() == 1 ? heads[0] : at::cat(heads, 1);
}

Tensor Model::critic(const Tensor& input) const {
  TORCH_CHECK(!parts_->critics.empty(), "a model of action values has no critic");
  TORCH_CHECK(parts_->groups.size() == 1, "a Q(s, a) critic needs actions");
  return parts_->critics[0]({input}).heads[0].squeeze(1);
}

Tensor Model::critic(const Tensor& input, const Tensor& actions) const {
  TORCH_CHECK(parts_->groups.size() == 2, "this kind of model has no Q(s, a) critic");
  TORCH_CHECK(actions.sizes().equals({input.size(0), parts_->spec.action.size()}),
              "expected a row of actions for each row of the input, not ", actions.sizes());
  Heads columns;
  for (const TorchFunction& network : parts_->critics) {
    columns.push_back(network({input, actions}).heads[0]);
  }
  return at::cat(columns, 1);
}

Tensor Model::log_std() const {
  TORCH_CHECK(parts_->log_std.defined(), "only an actor_critic with box actions has a log_std");
  return parts_->log_std;
}

std::vector<float> Model::env_actions(const Tensor& actions) const {
  const Space& box = parts_->spec.action;
  TORCH_CHECK(parts_->groups.size() == 2, "this kind of model has no actions in [-1, 1]");
  TORCH_CHECK(actions.dim() == 2 && actions.size(1) == box.size(), "expected rows of ", box.size(),
              " action elements, not ", actions.sizes());
  const Tensor host = to_host(actions.detach()).to(at::kFloat).contiguous();
  std::vector<float> stretched(elements(host).begin(), elements(host).end());
  stretch_to(box, stretched);
  return stretched;
}

void Model::minimize(const Tensor& loss, Progress& progress) {
  const std::array all{&parts_->groups.front(), &parts_->groups.back()};
  parts_->minimize(std::span(all).first(parts_->groups.size()), loss, "train/loss", progress);
  ++progress.updates;
}

void Model::minimize(const Tensor& loss, Progress& progress, Part part) {
  TORCH_CHECK(parts_->groups.size() == 2, "only a model with Q(s, a) critics learns in parts");
  const bool is_actor = part == Part::actor;
  parts_->minimize(std::array{&parts_->groups[is_actor ? 0 : 1]}, loss,
                   is_actor ? "train/actor_loss" : "train/critic_loss", progress);
  progress.updates += is_actor ? 0 : 1;
}

void Model::track(const Model& source, double tau) {
  const TorchScope scope = parts_->engine.scope();
  TORCH_CHECK(source.parts_->groups.size() == parts_->groups.size(), "the kinds of model differ");
  for (std::size_t i = 0; i < parts_->groups.size(); ++i) {
    TORCH_CHECK(source.parts_->groups[i].parameters.layout().size() ==
                    parts_->groups[i].parameters.layout().size(),
                "the layouts differ");
    parts_->groups[i].parameters.blend_from(source.parts_->groups[i].parameters, tau);
  }
  parts_->encoder = source.parts_->encoder;
}

std::unique_ptr<Policy> Model::policy() const {
  return make_policy(parts_->spec, parts_->encoder,
                     {&parts_->groups.front().parameters, &parts_->groups.back().parameters});
}

void Model::archive(const Archive& archive) {
  parts_->encoder.archive(archive.part("normalizer"));
  parts_->groups.front().archive(archive);
  if (parts_->groups.size() == 2) {
    parts_->groups.back().archive(archive.part("critics"));
  }
}

void Model::init_from(const TensorFile& saved) {
  const PolicySpec spec =
      adopt_policy(saved, parts_->spec, parts_->encoder,
                   {&parts_->groups.front().parameters, &parts_->groups.back().parameters});
  if (!spec.stretched.empty()) {
    saved.refuse("its actions are scaled (scale_actions), which those of a Model are not");
  }
  if (parts_->groups.size() == 2) {  // whose critics may have learned standardised returns
    for (const NetworkSpec& network : spec.critics) {
      const layers::Dense head = network.layers().first_head();
      Parameters& parameters = parts_->groups.back().parameters;
      parameters.modify(head.weight()).mul_(spec.value_scale);
      parameters.modify(head.bias()).mul_(spec.value_scale).add_(spec.value_shift);
    }
  }
}

}  // namespace hone
