#include "core/history/event_history.hpp"

#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/io/tensorboard.hpp"

namespace hone {

bool is_event_file(const std::filesystem::path& path) {
  return path.filename().string().find("tfevents") != std::string::npos;
}

void add_events(const std::vector<std::filesystem::path>& files, History& history) {
  std::optional<double> start;
  bool warned = false;
  for (const std::filesystem::path& file : files) {
    tensorboard::read_scalars(file, [&](const tensorboard::Scalar& scalar) {
      start = start.value_or(scalar.wall_time);
      if (!std::isfinite(scalar.value) || !std::isfinite(scalar.wall_time - *start)) {
        return;
      }
      const auto step = static_cast<double>(scalar.step);
      std::vector<Reading>& points = history.metrics[scalar.tag];
      if (!points.empty() && points.back().step > step && !std::exchange(warned, true)) {
        warn(concat(file.string(), " goes back to step ", scalar.step,
                    ", as a resumed run does, and replaces what came after that; if it is another "
                    "run, name the files one by one"));
      }
      while (!points.empty() && points.back().step > step) {
        points.pop_back();
      }
      points.push_back({step, scalar.wall_time - *start, scalar.value});
    });
  }
}

}  // namespace hone
