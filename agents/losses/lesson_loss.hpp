#pragma once

#include "agents/buffers/game_buffer.hpp"
#include "agents/nn/network.hpp"

namespace hone {

// AlphaZero's loss (Silver et al. 2018): the cross-entropy from the search's policy to the
// network's, over the legal moves, plus `vf_coef` times a loss on the value. That one is a
// cross-entropy too, on the chance (1 + value) / 2, which keeps a wrong tanh from saturating.
class LessonLoss {
 public:
  struct Result {
    double policy = 0;
    double value = 0;
    Heads gradient;
  };

  LessonLoss(int moves, double vf_coef, const Engine& engine);

  // `heads` are the logits, and the value before its tanh. The result is valid until the next call.
  const Result& operator()(const Heads& heads, const Lessons& lessons);

 private:
  void by_autograd(const Heads& heads, const Lessons& lessons);
  void by_hand(const Heads& heads, const Lessons& lessons);

  double vf_coef_;
  Engine engine_;
  Result result_;
  std::vector<float> log_probabilities_;
};

}  // namespace hone
