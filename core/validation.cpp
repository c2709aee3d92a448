#include "core/validation.hpp"

#include <cmath>

#include "core/games/match.hpp"
#include "core/hash.hpp"

namespace hone {

Evaluation Validation::judge(const Policy& policy, Metrics& metrics) {
  const EvalPlan plan{.purpose = Purpose::validation};
  Evaluation evaluation = evaluate(policy, env_, options_, plan);
  if (const GameFactory* game = as_game(env_)) {
    const std::unique_ptr<Player> player = game->player(policy, false);
    const std::vector<std::string> opponents = game->eval_opponents();
    for (std::size_t i = 0; i < opponents.size(); ++i) {
      const Tally tally(i == 0 ? evaluation
                               : play_match(*player, opponents[i], *game, options_, plan));
      metrics.set("eval/points_vs_" + opponents[i], tally.score());
    }
  }
  metrics.set("eval/mean_reward", evaluation.mean());
  metrics.set("eval/mean_ep_length", evaluation.mean_length());
  for (const EvalEpisode& episode : evaluation.episodes) {
    if (episode.predicted_value) {
      metrics.add("eval/predicted_value", *episode.predicted_value);
      metrics.add("eval/discounted_return", episode.discounted_return);
      metrics.add("eval/value_bias", *episode.predicted_value - episode.discounted_return);
    }
  }
  if (evaluation.mean() >= best_score_) {  // a tie goes to the policy that has trained longer
    best_score_ = evaluation.mean();
    save_policy(policy, folder_.best());
    const os::MappedFile saved = os::map_file(folder_.best());
    best_file_.assign(saved.bytes.begin(), saved.bytes.end());
  }
  return evaluation;
}

void Validation::archive(const Archive& archive) {
  archive.value("best_score", best_score_);
  archive.require(!std::isnan(best_score_), "best_score");
  archive.lasting_vector("best_file", best_file_);
}

void Validation::restore_best() const {
  if (best_file_.empty()) {
    std::filesystem::remove(folder_.best());
  } else {
    os::replace_file(folder_.best(), as_chars(std::span(best_file_)));
  }
}

}  // namespace hone
