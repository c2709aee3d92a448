#include "viz/record/recorder.hpp"

#include <cmath>
#include <functional>
#include <hone/core/error.hpp>

#include "core/os/os.hpp"
#include "viz/board/board_panel.hpp"
#include "viz/paint/movie.hpp"
#include "viz/paint/output_file.hpp"
#include "viz/stage/panel.hpp"

namespace hone {
namespace {

// For an environment that never ends.
constexpr std::int64_t longest_recording = 20'000;

// What is being recorded.
struct Footage {
  double steps_per_second = 0;
  double ending_seconds = 0;
  std::function<Scene()> frame;
  std::function<bool()> ended;
  std::function<void()> step;
  std::function<void()> next_episode;
};

// The middle is known only at the end, so frames are kept on the way, at ever wider intervals.
Scene pick_still(const Footage& footage, const RecordOptions& options) {
  std::vector<Scene> kept{footage.frame()};
  std::int64_t interval = 1;
  const std::int64_t last = options.steps.value_or(longest_recording);
  for (std::int64_t step = 1; step <= last && !footage.ended(); ++step) {
    footage.step();
    if (!options.steps && step % interval == 0) {
      kept.push_back(footage.frame());
    }
    if (constexpr std::size_t most_kept = 64; kept.size() == most_kept) {
      for (std::size_t i = 1; i < most_kept / 2; ++i) {
        kept[i] = std::move(kept[2 * i]);
      }
      kept.resize(most_kept / 2);
      interval *= 2;
    }
  }
  return options.steps ? footage.frame() : kept[kept.size() / 2];
}

int record_footage(const Footage& footage, const std::filesystem::path& path,
                   const RecordOptions& options) {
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
    os::replace_file(path, to_png(pick_still(footage, options), size));
    return 1;
  }

  const double step_rate = footage.steps_per_second * options.speed;
  const auto steps_per_frame = static_cast<int>(std::ceil(step_rate / (type == ".gif" ? 30 : 60)));
  const double frame_rate = step_rate / steps_per_frame;
  const std::unique_ptr<Movie> movie =
      (type == ".gif" ? open_gif : open_mp4)(path, size, frame_rate);
  Bitmap bitmap;
  int frames = 0;
  const auto add_frames = [&](int copies) {
    rasterize(footage.frame(), size, bitmap);
    for (int copy = 0; copy < copies; ++copy, ++frames) {
      movie->add(bitmap);
    }
  };
  std::int64_t steps_left = options.steps.value_or(longest_recording * options.episodes);
  const std::int64_t longest = options.steps.value_or(longest_recording);
  for (int episode = 0; episode < options.episodes && steps_left > 0; ++episode) {
    if (episode > 0) {
      footage.next_episode();
    }
    for (std::int64_t step = 0; !footage.ended() && step < longest && steps_left > 0;
         ++step, --steps_left) {
      if (step % steps_per_frame == 0) {
        add_frames(1);
      }
      footage.step();
    }
    add_frames(static_cast<int>(std::ceil(footage.ending_seconds * frame_rate)));
  }
  movie->finish();
  return frames;
}

}  // namespace

int record(Stage& stage, const std::filesystem::path& path, const RecordOptions& options) {
  return record_footage(
      {.steps_per_second = stage.spec().frames_per_second,
       .ending_seconds = 0.6,
       .frame = [&] { return options.panel ? draw_stage(stage) : stage.picture(); },
       .ended = [&] { return stage.game().ended(); },
       .step = [&] { stage.step(); },
       .next_episode = [&] { stage.next_episode(); }},
      path, options);
}

int record(BoardStage& stage, const std::filesystem::path& path, const RecordOptions& options) {
  const auto think = [&] {
    if (stage.awaits_player() && !stage.proposal()) {
      stage.propose(stage.think());
    }
  };
  const auto frame = [&] {
    think();
    return options.panel ? draw_board_stage(stage) : board_picture(stage);
  };
  const auto step = [&] {
    think();
    stage.play_proposal();
  };
  const auto next_game = [&] {
    stage.swap_seats();
    stage.next_game();
  };
  return record_footage({2, 2, frame, [&] { return is_over(stage.game()); }, step, next_game}, path,
                        options);
}

}  // namespace hone
