#include "core/games/opponents.hpp"

namespace hone {

void Opponents::put(int index, std::unique_ptr<Player> player) {
  Member& member = index == size() ? members_.emplace_back() : members_.at(index);
  member.make = [original = std::shared_ptr(std::move(player))] { return original->clone(); };
  member.idle.clear();
}

int Opponents::choose(std::uint64_t ticket, const Turn& turn) {
  Member& member = members_[ticket % members_.size()];
  std::unique_lock lock(member.mutex);
  if (member.idle.empty()) {
    member.idle.push_back(member.make());
  }
  std::unique_ptr<Player> player = std::move(member.idle.back());
  member.idle.pop_back();
  lock.unlock();
  const int move = player->choose(turn);
  lock.lock();
  member.idle.push_back(std::move(player));
  return move;
}

}  // namespace hone
