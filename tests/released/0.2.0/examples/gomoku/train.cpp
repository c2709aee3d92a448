// Learns the game by self-play. Then: hone play ./libgomoku.so --opponent runs/alphazero_Gomoku_1

#include <hone/agents/train.hpp>
#include <iostream>

#include "gomoku.hpp"

int main() {
  const std::unique_ptr<hone::EnvFactory> game = hone::make_game_factory(Gomoku());
  const hone::TrainResult result = hone::train(
      "alphazero", *game, {.settings = {"steps=60000", "net_arch=[64,64]"}, .env_name = "Gomoku"});
  std::cout << "Scored " << result.score->mean() << " against mcts:100, from -1 to 1\n";
}
