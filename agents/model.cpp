#include <hone/agents/model.hpp>
#include <hone/core/error.hpp>

#include "agents/nn/architecture.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/nn/network_policy.hpp"
#include "agents/nn/optimizer.hpp"
#include "agents/nn/torch_function.hpp"
#include "core/config.hpp"

namespace hone {
namespace {

PolicySpec describe_model(Model::Kind kind, const Architecture& architecture, const EnvSpec& env,
                          const ObservationEncoder& encoder, double gamma) {
  const Space& action = env.action;
  PolicySpec spec{.action = action,
                  .rule = action.is_choice() ? ActionRule::softmax : ActionRule::gaussian,
                  .actor = architecture.actor(
                      "actor", encoder, {action.is_choice() ? action.options() : action.size()}),
                  .gamma = gamma,
                  .masked = env.masked};
  if (kind == Model::Kind::actor_critic) {
    spec.critics = {architecture.critic("critic", encoder, 0)};
  } else if (action.kind() != Space::Kind::discrete || architecture.critic_arch) {
    throw InputError("a model of action values needs Discrete actions, and has no critic_arch");
  } else {
    spec.rule = ActionRule::greedy;
  }
  return spec;
}

std::int64_t count_rows(std::span<const float> rows, const ObservationEncoder& encoder) {
  TORCH_CHECK(rows.size() % encoder.space().size() == 0, "expected whole rows of observations");
  return std::ssize(rows) / encoder.space().size();
}

}  // namespace

struct ModelSettings::Values {
  EncoderSettings encoder;
  Architecture architecture;
  OptimizerSettings optimizer;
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
  values_->architecture.declare(settings, true);
  values_->optimizer.declare(settings);
}

struct Model::Parts {
  Parts(PolicySpec description, ObservationEncoder observations, const OptimizerSettings& settings,
        const Compute& compute)
      : spec(std::move(description)),
        encoder(std::move(observations)),
        parameters(spec.layout(), start_engine(compute, "a loss under autograd")),
        optimizer(settings, parameters, "the model"),
        actor(spec.actor, parameters, learnables) {}

  PolicySpec spec;
  ObservationEncoder encoder;
  Parameters parameters;
  Optimizer optimizer;
  Learnables learnables;
  TorchFunction actor;
  std::optional<TorchFunction> critic;
  Tensor log_std;
};

Model::Model(Kind kind, const ModelSettings& settings, const EnvSpec& env, double gamma,
             std::uint64_t seed, const Compute& compute) {
  const ModelSettings::Values& values = *settings.values_;
  if (values.encoder.frame_stack != 1) {
    throw InputError("frame_stack does not combine with a Model, which sees one frame at a time");
  }
  const ObservationEncoder encoder(env.observation, values.encoder);
  parts_ = std::make_unique<Parts>(describe_model(kind, values.architecture, env, encoder, gamma),
                                   encoder, values.optimizer, compute);
  Parameters& parameters = parts_->parameters;
  Rng rng(derive_seed(seed, {.purpose = Purpose::weights}));
  initialize_uniform(parameters, parts_->spec.actor, rng, std::nullopt);
  for (const NetworkSpec& network : parts_->spec.critics) {
    initialize_uniform(parameters, network, rng, std::nullopt);
    parts_->critic.emplace(network, parameters, parts_->learnables);
  }
  if (parts_->spec.has_free_log_std()) {
    centre_on_box(parameters, parts_->spec.actor, env.action);
    parts_->log_std = leaf(parameters.value("log_std"));
    parts_->learnables.add(parts_->log_std, parameters.gradient("log_std"));
  }
}

Model::~Model() = default;

void Model::observe(std::span<const float> rows) {
  if (count_rows(rows, parts_->encoder) > 0) {
    parts_->encoder.observe(rows);
  }
}

Tensor Model::input(std::span<const float> rows) const {
  const ObservationEncoder& encoder = parts_->encoder;
  const Tensor encoded = host_matrix(count_rows(rows, encoder), encoder.width());
  encoder.encode(rows, elements(encoded));
  return to_device(encoded, parts_->parameters.engine().device);
}

Tensor Model::actor(const Tensor& input) const {
  Tensor no_state;
  return parts_->actor({input}, no_state)[0];
}

Tensor Model::critic(const Tensor& input) const {
  TORCH_CHECK(parts_->critic, "a model of action values has no critic");
  Tensor no_state;
  return (*parts_->critic)({input}, no_state)[0].squeeze(1);
}

Tensor Model::log_std() const {
  TORCH_CHECK(parts_->log_std.defined(), "only a model with box actions has a log_std");
  return parts_->log_std;
}

void Model::minimize(const Tensor& loss, Progress& progress) {
  parts_->learnables.accumulate({loss});
  progress.metrics.set("train/learning_rate", parts_->optimizer.set_progress(progress.fraction()));
  parts_->optimizer.step();
  progress.metrics.add("train/loss", loss.item<double>());
  ++progress.updates;
}

void Model::track(const Model& source, double tau) {
  parts_->parameters.track(source.parts_->parameters, tau);
  parts_->encoder = source.parts_->encoder;
}

std::unique_ptr<Policy> Model::policy() const {
  return make_policy(parts_->spec, parts_->encoder, {&parts_->parameters});
}

void Model::archive(const Archive& archive) {
  parts_->encoder.archive(archive.part("normalizer"));
  parts_->parameters.archive(archive.part("parameters"));
  parts_->optimizer.archive(archive.part("optimizer"));
}

void Model::init_from(const TensorFile& saved) {
  adopt_policy(saved, parts_->spec, parts_->encoder, {&parts_->parameters});
}

}  // namespace hone
