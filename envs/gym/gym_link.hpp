#pragma once

// Requests to the bridge's Python side, and what its replies are made of.

#include <cstring>
#include <hone/core/env.hpp>
#include <string>

#include "core/io/json.hpp"

namespace hone {

// A record is a reward, the flags `terminated` and `truncated`, the reward and the ending for
// learning, an observation and, unless the task has terminated, a mask where it has one. An info is
// a count, and for each metric its value, the length of its name and the name. Indices, counts,
// lengths, seeds, `out_of_time` and the progress have 64 bits.
enum class GymRequest : char {
  describe = 'd',  // JSON, for JSON
  make = 'm',      // JSON
  close = 'c',
  reset = 'r',  // an index, a seed and the progress, for a record
  step = 's',   // an index and an action, for a record
  info = 'i',   // for the info of the last `step`
  // The progress, the next episodes and the actions, for a record each, and where an episode ends
  // also its info and the next one's first record.
  step_all = 'a',
  draw = 'p',  // for a height, a width and RGB bytes
  // Rows of achieved goals and then as many desired ones, for a reward and an ending each.
  goals = 'g',
  state = 't',  // of several players only, whose requests parallel_group.hpp describes
};

// Carries one request at a time.
class GymLink {
 public:
  // `id` names the environment in errors.
  explicit GymLink(std::string id) : id_(std::move(id)) {}
  virtual ~GymLink() = default;

  void send(GymRequest request, std::string_view first = {}, std::string_view second = {});
  // Waits for the reply. Throws if Python raises, dies or is too slow: InputError for `describe`,
  // since nothing has run by then.
  void receive();
  void ask(GymRequest request, std::string_view first = {}, std::string_view second = {}) {
    send(request, first, second);
    receive();
  }
  // False after a failure, and while a reply is due.
  bool is_ready() const { return ready_; }

  // What has not been taken of the reply yet.
  std::string_view unread() const { return unread_; }
  std::string_view take(std::size_t bytes);
  template <class T>
  T take_value() {
    T value{};
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  // `leaves` are those of its space.
  void take_observation(std::span<const Space::Part> leaves, std::span<float> obs);
  void take_info(StepInfo& info);
  void take_frame(Scene& scene);

 protected:
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  virtual void write_request(GymRequest request, std::string_view first,
                             std::string_view second) = 0;
  // It lasts until the next request.
  virtual std::string_view read_reply() = 0;

  std::string id_;
  GymRequest request_ = GymRequest::describe;
  bool ready_ = true;
  std::string_view unread_;
};

// A space as Python describes it.
Space gym_space(const SortedJson& entry);

// What a user should know of an entry's "mask" and "left_out". `who` has that entry's spaces.
std::vector<std::string> gym_notes(const SortedJson& entry, std::string_view who);

}  // namespace hone
