#include "viz/stage/recorder.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/os.hpp"
#include "viz/paint/movie.hpp"
#include "viz/paint/output_file.hpp"
#include "viz/stage/panel.hpp"

namespace hone {
namespace {

// For an environment that never ends.
constexpr std::int64_t longest_recording = 20'000;

Scene frame_of(const Stage& stage, const RecordOptions& options) {
  return options.panel ? draw_stage(stage) : stage.picture();
}

// The middle is known only at the end, so frames are kept on the way, at ever wider intervals.
Scene pick_still(Stage& stage, const RecordOptions& options) {
  std::vector<Scene> kept{frame_of(stage, options)};
  std::int64_t interval = 1;
  const std::int64_t last = options.steps.value_or(longest_recording);
  for (std::int64_t step = 1; step <= last && !stage.game().ended(); ++step) {
    stage.step();
    if (!options.steps && step % interval == 0) {
      kept.push_back(frame_of(stage, options));
    }
    if (constexpr std::size_t most_kept = 64; kept.size() == most_kept) {
      for (std::size_t i = 1; i < most_kept / 2; ++i) {
        kept[i] = std::move(kept[2 * i]);
      }
      kept.resize(most_kept / 2);
      interval *= 2;
    }
  }
  return options.steps ? frame_of(stage, options) : kept[kept.size() / 2];
}

}  // namespace

int record(Stage& stage, const std::filesystem::path& path, const RecordOptions& options) {
  const std::string type = check_output(path, {".png", ".gif", ".mp4"});
  const int height = type == ".gif" ? 504 : static_cast<int>(stage_height);
  const double proportions = options.panel ? stage_width / stage_height : 1.5;
  const Size size =
      options.size.value_or(Size{static_cast<int>(std::lround(proportions * height)), height});
  if (type != ".png" && options.steps == 0) {
    throw InputError("a GIF or MP4 needs at least one step");
  }
  if (type == ".png") {
    if (options.episodes != 1 || options.speed != 1) {
      throw InputError("--episodes and --speed need a GIF or MP4, not a PNG");
    }
    os::replace_file(path, to_png(pick_still(stage, options), size));
    return 1;
  }

  const double step_rate = stage.spec().frames_per_second * options.speed;
  const auto steps_per_frame = static_cast<int>(std::ceil(step_rate / (type == ".gif" ? 30 : 60)));
  const double frame_rate = step_rate / steps_per_frame;
  const std::unique_ptr<Movie> movie =
      (type == ".gif" ? open_gif : open_mp4)(path, size, frame_rate);
  Bitmap bitmap;
  int frames = 0;
  const auto add_frames = [&](int copies) {
    rasterize(frame_of(stage, options), size, bitmap);
    for (int copy = 0; copy < copies; ++copy, ++frames) {
      movie->add(bitmap);
    }
  };
  std::int64_t steps_left = options.steps.value_or(longest_recording * options.episodes);
  for (int episode = 0; episode < options.episodes && steps_left > 0; ++episode) {
    if (episode > 0) {
      stage.next_episode();
    }
    for (; !stage.game().ended() && steps_left > 0; --steps_left) {
      if (stage.game().episode().length % steps_per_frame == 0) {
        add_frames(1);
      }
      stage.step();
    }
    constexpr double ending_seconds = 0.6;
    add_frames(static_cast<int>(std::ceil(ending_seconds * frame_rate)));
  }
  movie->finish();
  return frames;
}

}  // namespace hone
