#include "envs/gym/pettingzoo.hpp"

#include "core/base/text.hpp"
#include "core/env/local_vec_env.hpp"
#include "envs/gym/bridge_options.hpp"
#include "envs/gym/gym_worker.hpp"
#include "envs/gym/parallel_group.hpp"

namespace hone {
namespace {

// A subclass says where Python runs.
class ParallelMaker : public MultiAgentEnvMaker {
 public:
  explicit ParallelMaker(std::string module) : module_(std::move(module)) {}

  void declare_options(Settings& settings) final {
    task_.reset();
    settings.add("bridge_symmetric", symmetric_,
                 "It is a game between two equal sides, which is trained by self-play");
    declare_bridge(settings, options_);
  }

  std::unique_ptr<MultiAgentEnv> make() const final {
    return std::move(make_shares({1}, false)[0]);
  }
  std::unique_ptr<MultiAgentEnv> make_for_drawing() const final {
    return std::move(make_shares({1}, true)[0]);
  }
  std::vector<std::unique_ptr<MultiAgentEnv>> make_batch(
      const VecEnvOptions& batch) const override {
    return make_shares(options_.shares(batch.size, batch.threads), false);
  }

 private:
  virtual void declare_bridge(Settings& settings, BridgeOptions& options) = 0;
  virtual std::shared_ptr<GymLink> lend(const BridgeOptions& options) const = 0;
  // Whether a checkpoint's episodes may be played again to restore them.
  virtual bool may_replay() const = 0;

  Json order() const {
    Json order = options_.order(module_);
    order["symmetric"] = symmetric_;
    return order;
  }

  std::shared_ptr<const ParallelTask> task() const {
    const std::scoped_lock lock(mutex_);
    if (!task_) {
      const std::shared_ptr<GymLink> link = lend(options_);
      link->ask(GymRequest::describe, json_text(order()));
      task_ = std::make_shared<ParallelTask>(parse_json(link->unread()));
      task_->spec.symmetric = symmetric_;
      task_->spec.single_instance = options_.single_instance;
      task_->spec.deterministic = may_replay();
    }
    return task_;
  }

  // All links get their request before any is waited for.
  std::vector<std::unique_ptr<MultiAgentEnv>> make_shares(const std::vector<int>& counts,
                                                          bool drawn) const {
    const std::shared_ptr<const ParallelTask> known = task();
    Json request = order();
    request["draws"] = drawn && known->draws;
    request["masks"] = known->mask_sources;
    std::vector<std::shared_ptr<GymLink>> links;
    for (const int count : counts) {
      request["count"] = count;
      links.emplace_back(lend(options_))->send(GymRequest::make, json_text(request));
    }
    std::vector<std::unique_ptr<MultiAgentEnv>> instances;
    for (std::size_t i = 0; i < links.size(); ++i) {
      links[i]->receive();
      std::ranges::move(parallel_group(known, links[i], counts[i]), std::back_inserter(instances));
    }
    return instances;
  }

  std::string module_;
  BridgeOptions options_;
  bool symmetric_ = false;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<ParallelTask> task_;
};

class ParallelModuleMaker final : public ParallelMaker, public ProcessPerInstance {
 public:
  explicit ParallelModuleMaker(const std::string& module)
      : ParallelMaker(module), name_(concat(pettingzoo_prefix, module)) {}

 private:
  void declare_bridge(Settings& settings, BridgeOptions& options) override {
    options.declare(settings);
  }
  std::shared_ptr<GymLink> lend(const BridgeOptions& options) const override {
    return pool_->lend(name_, options.worker_timeout);
  }
  bool may_replay() const override { return true; }

  std::string name_;
  std::shared_ptr<GymWorkerPool> pool_ = std::make_shared<GymWorkerPool>("hone_pettingzoo");
};

class ParallelObjectMaker final : public ParallelMaker {
 public:
  explicit ParallelObjectMaker(std::shared_ptr<GymLink> link)
      : ParallelMaker(""), link_(std::move(link)) {}

  std::vector<std::unique_ptr<MultiAgentEnv>> make_batch(
      const VecEnvOptions& batch) const override {
    return ParallelMaker::make_batch({.size = batch.size});
  }

 private:
  void declare_bridge(Settings& settings, BridgeOptions& options) override {
    options.declare_mask(settings);
  }
  std::shared_ptr<GymLink> lend(const BridgeOptions& /*options*/) const override { return link_; }
  bool may_replay() const override { return false; }

  std::shared_ptr<GymLink> link_;
};

}  // namespace

std::optional<std::string> pettingzoo_module_in(std::string_view name) {
  return lower_case(name).starts_with(pettingzoo_prefix)
             ? std::optional(std::string(name.substr(pettingzoo_prefix.size())))
             : std::nullopt;
}

std::unique_ptr<MultiAgentEnvMaker> pettingzoo_maker(const std::string& module) {
  if (module.empty() || module.starts_with('.') || module.ends_with(".py") ||
      module.find_first_of(":/") != std::string::npos) {
    throw InputError(concat(quote(concat(pettingzoo_prefix, module)),
                            " must have a module's name after its colon, as "
                            "pettingzoo:mpe2.simple_spread_v3 has"));
  }
  return std::make_unique<ParallelModuleMaker>(module);
}

std::unique_ptr<MultiAgentEnvMaker> pettingzoo_objects(std::shared_ptr<GymLink> link) {
  return std::make_unique<ParallelObjectMaker>(std::move(link));
}

}  // namespace hone
