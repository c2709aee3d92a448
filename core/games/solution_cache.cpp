#include "core/games/solution_cache.hpp"

#include <hone/core/error.hpp>
#include <map>

#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/games/moves.hpp"
#include "core/io/ragged.hpp"
#include "core/os/os.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

class SolutionCache {
 public:
  explicit SolutionCache(std::filesystem::path path) : path_(std::move(path)) {
    try {
      if (std::error_code ignored; std::filesystem::exists(path_, ignored)) {
        archive(Archive::loading(TensorFile::read(path_)));
      }
    } catch (const InputError& error) {
      warn(concat(error.what(), "; solving anew"));
    }
  }

  void save() {
    try {
      if (writable_) {
        TensorFile file;
        archive(Archive::saving(file));
        std::filesystem::create_directories(path_.parent_path());
        file.write(path_);
      }
    } catch (const std::system_error& error) {
      warn(concat("the solver's answers are not kept: ", error.what()));
      writable_ = false;
    }
  }

  // By the moves that lead to a position.
  std::map<std::vector<int>, Solution> known;

 private:
  void archive(const Archive& archive) {
    std::vector<int> outcomes;
    std::vector<std::vector<int>> moves;
    std::vector<std::vector<int>> keeping;
    for (const auto& [played, solution] : known) {
      outcomes.push_back(solution.outcome);
      moves.push_back(played);
      keeping.push_back(solution.keeping);
    }
    archive.vector("outcomes", outcomes);
    moves.resize(outcomes.size());
    keeping.resize(outcomes.size());
    archive_ragged(archive.part("moves"), moves);
    archive_ragged(archive.part("keeping"), keeping);
    for (std::size_t i = 0; archive.is_loading() && i < outcomes.size(); ++i) {
      archive.require(std::abs(std::int64_t{outcomes[i]}) <= 1 && !keeping[i].empty(), "outcomes");
      known[moves[i]] = {outcomes[i], keeping[i]};
    }
  }

  std::filesystem::path path_;
  bool writable_ = true;
};

void solve_into(SolutionCache& cache, std::span<const Position* const> unsolved,
                const SolverMaker& make_solver, const SolveOptions& options) {
  auto left = static_cast<int>(unsolved.size());
  ThreadPool pool(std::min({left, os::thread_count(options.threads), os::core_count()}));
  std::vector<std::unique_ptr<Solver>> solvers(pool.size());
  std::ranges::generate(solvers, make_solver);
  const GameSpec spec = unsolved[0]->game->spec();
  std::mutex mutex;
  options.report(left);
  Stopwatch since_saving;
  pool.for_each(left, [&](int index, int thread) {
    const Game& game = *unsolved[index]->game;
    Solution solution = solve(*solvers[thread], game, MoveLister(spec).legal(game));
    const std::scoped_lock lock(mutex);
    cache.known[unsolved[index]->moves] = std::move(solution);
    --left;
    if (constexpr double saving_seconds = 5; since_saving.seconds() > saving_seconds) {
      cache.save();
      options.report(left);
      since_saving.restart();
    }
  });
  cache.save();
}

}  // namespace

void solve_positions(PositionFile& file, const SolverMaker& make_solver,
                     const SolveOptions& options) {
  SolutionCache cache(options.cache);
  std::vector<const Position*> unsolved;
  for (const Position& position : file.positions) {
    if (!cache.known.contains(position.moves)) {
      unsolved.push_back(&position);
    }
  }
  if (!unsolved.empty()) {
    solve_into(cache, unsolved, make_solver, options);
  }
  for (Position& position : file.positions) {
    position.solution = cache.known.at(position.moves);
    const int outcome = position.solution.outcome;
    if (position.score && std::clamp<std::int64_t>(*position.score, -1, 1) != outcome) {
      constexpr std::array words{"loses", "draws", "wins"};
      file.refuse(position.line, concat("the score is ", *position.score,
                                        ", but the player to move ", words.at(outcome + 1)));
    }
  }
}

}  // namespace hone
