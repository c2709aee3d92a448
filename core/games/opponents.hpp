#pragma once

#include <deque>
#include <mutex>

#include "core/games/player.hpp"

namespace hone {

// The players that a batch of games is played against. Any number of threads may ask for moves.
class Opponents {
 public:
  using Maker = std::function<std::unique_ptr<Player>()>;

  explicit Opponents(std::unique_ptr<Player> first) { put(0, std::move(first)); }
  // With a member that is made only when it first has to move.
  explicit Opponents(Maker make_first) { members_.emplace_back().make = std::move(make_first); }

  int size() const { return static_cast<int>(members_.size()); }
  // Replaces a member, or adds one where `index` is `size()`. Not while moves are being asked for.
  void put(int index, std::unique_ptr<Player> player);

  // The move of the member that `ticket` picks.
  int choose(std::uint64_t ticket, const Turn& turn);

 private:
  // A member is copied only as often as threads want it at once.
  struct Member {
    Maker make;
    std::mutex mutex;
    std::vector<std::unique_ptr<Player>> idle;
  };

  std::deque<Member> members_;
};

}  // namespace hone
