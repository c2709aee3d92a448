#include "envs/gym/gym_link.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <hone/core/scene.hpp>
#include <utility>

#include "core/base/text.hpp"
#include "core/env/space_json.hpp"

namespace hone {

void GymLink::send(GymRequest request, std::string_view first, std::string_view second) {
  request_ = request;
  ready_ = false;
  unread_ = {};
  write_request(request, first, second);
}

void GymLink::receive() {
  unread_ = read_reply();
  ready_ = true;
}

std::string_view GymLink::take(std::size_t bytes) {
  if (bytes > unread_.size()) {
    fail("its spaces differ from one instance to the next");
  }
  return std::exchange(unread_, unread_.substr(bytes)).substr(0, bytes);
}

void GymLink::take_observation(std::span<const Space::Part> leaves, std::span<float> obs) {
  for (const Space::Part& part : leaves) {
    const std::span<float> values = part.of(obs);
    if (part.space.kind() == Space::Kind::bytes) {
      std::ranges::transform(take(values.size()), values.begin(),
                             [](char byte) { return static_cast<std::uint8_t>(byte); });
    } else {
      std::memcpy(values.data(), take(values.size_bytes()).data(), values.size_bytes());
    }
  }
}

void GymLink::take_info(StepInfo& info) {
  for (auto left = take_value<std::uint64_t>(); left > 0; --left) {
    const auto value = take_value<double>();
    info.set(take(take_value<std::uint64_t>()), value);
  }
}

void GymLink::take_frame(Scene& scene) {
  const auto [height, width] = take_value<std::array<std::int32_t, 2>>();
  scene.view = {0, 0, static_cast<double>(width), static_cast<double>(height)};
  Image image{scene.view, width, height};
  while (!unread_.empty()) {
    const auto [red, green, blue] = take_value<std::array<std::uint8_t, 3>>();
    image.pixels.push_back({red, green, blue});
  }
  scene.add(std::move(image));
}

void GymLink::fail(const std::string& cause) const {
  if (request_ == GymRequest::describe) {
    throw InputError(concat(id_, ": ", cause));
  }
  throw std::runtime_error(concat(id_, ": ", cause));
}

// Each box has its bounds with it, where null is infinite.
Space gym_space(const SortedJson& entry) {
  BoxBounds bounds;
  for (const SortedJson& leaf : entry.value("parts", SortedJson::array({entry}))) {
    const auto append = [&](const char* side, float open, std::vector<float>& values) {
      for (const SortedJson& value : leaf.value(side, SortedJson::array())) {
        values.push_back(value.is_null() ? open : value.get<float>());
      }
    };
    append("low", -INFINITY, bounds.low);
    append("high", INFINITY, bounds.high);
  }
  return space_from_json(entry, bounds);
}

std::vector<std::string> gym_notes(const SortedJson& entry, std::string_view who) {
  std::vector<std::string> notes;
  if (const std::string source = entry.at("mask"); !source.empty()) {
    notes.push_back(concat(
        who, " chooses only among the actions that the task's ",
        source == "method" ? "action_masks()" : concat(source, "['action_mask']"),
        " allows. That makes it easier than without; env.bridge_action_mask=false turns it off."));
  }
  for (const std::string part : entry.at("left_out")) {
    notes.push_back(concat("warning: the observation's part ", part,
                           " is left out, since no network can read its space"));
  }
  return notes;
}

}  // namespace hone
