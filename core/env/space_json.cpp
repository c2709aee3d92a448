#include "core/env/space_json.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/io/json.hpp"

namespace hone {
namespace {

const char* kind_name(const Space& leaf) {
  if (leaf.is_choice()) {
    return leaf.kind() == Space::Kind::discrete ? "discrete" : "multi_discrete";
  }
  if (leaf.kind() == Space::Kind::bytes) {
    return "bytes";
  }
  if (leaf.is_float_image()) {
    return "image";
  }
  return leaf.integer_elements().empty() ? "box" : "integers";
}

class SpaceReader {
 public:
  explicit SpaceReader(const BoxBounds& bounds) : low_(bounds.low), high_(bounds.high) {}

  Space read(const SortedJson& entry) {
    Space space = entry.at("kind") == "parts" ? read_parts(entry.at("parts")) : read_leaf(entry);
    require_bounds(low_.empty() && high_.empty());
    return space;
  }

 private:
  static void require_bounds(bool fit) {
    if (!fit) {
      throw InputError("a space's bounds do not fit its shape");
    }
  }

  Space read_parts(const SortedJson& entries) {
    std::vector<Space::Part> parts;
    for (const SortedJson& entry : entries) {
      parts.push_back({entry.at("name"), read_leaf(entry)});
    }
    return Space::dict(std::move(parts));
  }

  Space read_leaf(const SortedJson& entry) {
    const SortedJson layout = entry.value("layout", SortedJson::object());
    const auto list = [&](const char* key) { return layout.value(key, std::vector<int>()); };
    return read_values(entry).with_layout(
        {list("shape"), list("axes"), layout.value("start", std::vector<std::int64_t>())});
  }

  Space read_values(const SortedJson& entry) {
    const std::string kind = entry.at("kind");
    if (kind == "discrete") {
      return Space::discrete(entry.at("counts").at(0));
    }
    if (kind == "multi_discrete") {
      return Space::multi_discrete(entry.at("counts"));
    }
    const std::vector<int> shape = entry.at("shape");
    if (kind == "bytes") {
      return Space::bytes(shape);
    }
    const std::size_t size = Space::bytes(shape).size();
    const std::vector<float> low = take(low_, size);
    const std::vector<float> high = take(high_, size);
    if (kind == "box") {
      return Space::box(low, high, shape);
    }
    if (kind == "image") {
      return Space::float_image(std::ranges::min(low), std::ranges::max(high), shape);
    }
    if (kind != "integers") {
      throw InputError(quote(kind) + " is not known to this Hone");
    }
    return Space::integers(low, high);
  }

  static std::vector<float> take(std::span<const float>& bounds, std::size_t size) {
    require_bounds(size <= bounds.size());
    const std::span<const float> taken = std::exchange(bounds, bounds.subspan(size)).first(size);
    return {taken.begin(), taken.end()};
  }

  std::span<const float> low_;
  std::span<const float> high_;
};

}  // namespace

SortedJson space_to_json(const Space& space, BoxBounds& bounds) {
  if (!space.parts().empty()) {
    SortedJson parts = SortedJson::array();
    for (const Space::Part& part : space.parts()) {
      parts.emplace_back(space_to_json(part.space, bounds))["name"] = part.name;
    }
    return {{"kind", "parts"}, {"parts", parts}};
  }
  if (space.kind() == Space::Kind::box) {
    bounds.low.insert(bounds.low.end(), space.low().begin(), space.low().end());
    bounds.high.insert(bounds.high.end(), space.high().begin(), space.high().end());
  }
  SortedJson entry{
      {"kind", kind_name(space)},
      {space.is_choice() ? "counts" : "shape", space.is_choice() ? space.counts() : space.shape()}};
  if (const Space::Layout& layout = space.layout(); layout != Space::Layout()) {
    entry["layout"] = {{"shape", layout.shape}, {"axes", layout.axes}, {"start", layout.start}};
  }
  return entry;
}

Space space_from_json(const SortedJson& entry, const BoxBounds& bounds) {
  return SpaceReader(bounds).read(entry);
}

}  // namespace hone
