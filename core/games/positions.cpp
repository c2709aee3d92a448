#include "core/games/positions.hpp"

#include <algorithm>
#include <hone/core/error.hpp>
#include <ranges>

#include "core/base/text.hpp"
#include "core/games/moves.hpp"
#include "core/io/text_file.hpp"
#include "core/os/os.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

constexpr std::uint64_t largest_position_file = 20'000'000;
constexpr std::size_t most_positions = 1'000'000;

class PositionReader {
 public:
  PositionReader(const PositionFile& file, const Game& start)
      : file_(file), start_(start), spec_(start.spec()), lister_(spec_) {}

  Position read(std::string_view text, int line) {
    Position position{.line = line, .game = start_.clone()};
    const std::size_t gap = std::min(text.find_first_of(" \t,;"), text.size());
    if (gap == 0) {
      file_.refuse(line, "there are no moves before " + quote(text));
    }
    play_moves(text.substr(0, gap), position);
    std::string_view rest = trim(text.substr(gap));
    rest = trim(rest.substr(rest.starts_with(',') || rest.starts_with(';') ? 1 : 0));
    position.score = parse_integer(rest);
    // No score counts more than one player's stones, so a larger number is more likely moves.
    const std::int64_t largest = std::ssize(start_.board().stones) / 2 + 1;
    if (!rest.empty() &&
        (!position.score || *position.score > largest || *position.score < -largest)) {
      file_.refuse(line, concat(quote(rest), " is not a score; write the moves with nothing ",
                                "between them, and then at most one whole number"));
    }
    return position;
  }

 private:
  void play_moves(std::string_view text, Position& position) {
    while (!text.empty()) {
      const std::optional<int> move = leading_move(spec_, text);
      if (!move) {
        file_.refuse(position.line, concat(quote(text), " does not start with a move, such as ",
                                           spec_.move_names[0]));
      }
      const std::string& name = spec_.move_names[*move];
      const auto refuse_move = [&](const char* cause) {
        file_.refuse(position.line,
                     concat("move ", position.moves.size() + 1, ", ", quote(name), cause));
      };
      if (!lister_.is_legal(*position.game, *move)) {
        refuse_move(", is illegal");
      }
      position.game->play(*move);
      if (is_over(*position.game)) {
        refuse_move(", ends the game");
      }
      position.moves.push_back(*move);
      text.remove_prefix(name.size());
    }
  }

  const PositionFile& file_;
  const Game& start_;
  GameSpec spec_;
  MoveLister lister_;
};

// `kept` is the chance of keeping the outcome in each position.
Accuracy mean_accuracy(const PositionFile& file, std::span<const double> kept) {
  double all = 0;
  double open = 0;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    all += kept[i];
    open += file.positions[i].solution.outcome >= 0 ? kept[i] : 0;
  }
  const int not_lost = count_not_lost(file);
  return {all / static_cast<double>(kept.size()),
          not_lost > 0 ? std::optional(open / not_lost) : std::nullopt};
}

}  // namespace

void PositionFile::refuse(int line, const std::string& cause) const {
  throw InputError(concat(path.string(), ", line ", line, ": ", cause));
}

PositionFile read_positions(const std::filesystem::path& path, const Game& start) {
  PositionFile file{path};
  PositionReader reader(file, start);
  const std::string text = read_text_file(path, largest_position_file);
  int line = 0;
  for (const auto raw : std::views::split(text, '\n')) {
    ++line;
    const std::string_view entry = trim({raw.begin(), raw.end()});
    if (entry.empty()) {
      continue;
    }
    if (file.positions.size() == most_positions) {
      file.refuse(line,
                  concat("a file may hold up to ", with_commas(most_positions), " positions"));
    }
    file.positions.push_back(reader.read(entry, line));
  }
  if (file.positions.empty()) {
    throw InputError(quote(path.string()) + " holds no position");
  }
  return file;
}

Accuracy accuracy_of(const Player& player, const PositionFile& file, std::uint64_t seed,
                     int threads) {
  ThreadPool pool(os::thread_count(threads));
  std::vector<std::unique_ptr<Player>> players(pool.size());
  std::ranges::generate(players, [&] { return player.clone(); });
  std::vector<double> kept(file.positions.size());
  pool.for_each(static_cast<int>(kept.size()), [&](int index, int thread) {
    const Position& position = file.positions[index];
    if (position.solution.outcome < 0) {
      kept[index] = 1;
      return;
    }
    Rng rng(derive_seed(seed, {.purpose = Purpose::test, .episode = static_cast<unsigned>(index)}));
    std::vector<float> memory;
    const int move = players[thread]->choose({*position.game, rng, memory});
    kept[index] = static_cast<double>(std::ranges::count(position.solution.keeping, move));
  });
  return mean_accuracy(file, kept);
}

Accuracy random_accuracy(const PositionFile& file) {
  MoveLister lister(file.positions[0].game->spec());
  std::vector<double> kept;
  kept.reserve(file.positions.size());
  for (const Position& position : file.positions) {
    kept.push_back(static_cast<double>(position.solution.keeping.size()) /
                   static_cast<double>(lister.legal(*position.game).size()));
  }
  return mean_accuracy(file, kept);
}

int count_not_lost(const PositionFile& file) {
  return static_cast<int>(std::ranges::count_if(
      file.positions, [](const Position& position) { return position.solution.outcome >= 0; }));
}

}  // namespace hone
