#include "agents/api/train.hpp"

#include <cmath>

namespace hone {
namespace {

TrainResult learn_and_score(Session session) {
  session.learn();
  return session.finish();
}

}  // namespace

double LogPoint::operator[](const std::string& tag) const {
  const auto found = metrics.find(tag);
  return found == metrics.end() ? NAN : found->second;
}

SessionOptions session_options(const TrainOptions& options) {
  return {options.settings, options.on_log, options.out,     options.resume,
          options.env_name, options.device, options.threads, options.eval_env};
}

TrainResult train(std::string_view agent, EnvFactory& env, const TrainOptions& options) {
  return learn_and_score({agent, env, session_options(options)});
}

TrainResult train(const std::string& name, std::unique_ptr<AgentFactory> agent, EnvFactory& env,
                  const TrainOptions& options) {
  return learn_and_score({name, std::move(agent), env, session_options(options)});
}

}  // namespace hone
