#include "viz/window/board_viewer.hpp"

#include "core/draw/shapes.hpp"
#include "core/games/board_picture.hpp"
#include "tests/support/games.hpp"
#include "tests/support/windows.hpp"
#include "viz/board/board_panel.hpp"

namespace hone::test {
namespace {

// Thinks until it is stopped.
struct Brooder final : Player {
  int choose(const Turn& turn) override {
    while (!turn.stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return legal_in(turn.game)[0];
  }
  std::unique_ptr<Player> clone() const override { return std::make_unique<Brooder>(); }
};

struct Sitting {
  Sitting(const Arena& arena, std::unique_ptr<Player> first, std::unique_ptr<Player> second)
      : stage(*arena.after(""), "title",
              {{{"one", std::move(first)}, {"other", std::move(second)}}}, 0),
        viewer(window, stage) {}

  // The moves after a frame.
  std::size_t frame(std::vector<KeyEvent> keys = {}, double seconds = 0) {
    window.keys = std::move(keys);
    EXPECT_TRUE(viewer.frame(seconds));
    window.mouse = {};
    return stage.moves().size();
  }

  std::size_t click(int cell) {
    const Point center = center_of(stage.game().board(), cell);
    window.mouse.clicks = {point_in_view(picture_area, board_picture(stage).view, center)};
    return frame();
  }

  void wait_for_moves(std::size_t count) {
    for (int tries = 0; frame({}, 1) < count; ++tries) {
      ASSERT_LT(tries, 4000);
    }
  }

  BoardStage stage;
  FakeWindow window;
  BoardViewer viewer;
};

TEST(BoardViewer, AClickMovesAndTheOpponentShowsItsMindAndAnswers) {
  const Arena arena("TicTacToe");
  Sitting sitting(arena, nullptr, arena.factory().player("perfect"));
  EXPECT_EQ(sitting.click(0), 1);
  sitting.wait_for_moves(2);
  EXPECT_THAT(sitting.stage.moves(), ElementsAre(0, 4));
  EXPECT_THAT(sitting.window.text,
              AllOf(HasSubstr("Your move"), HasSubstr("Chance to win (draw: ½)|50%"),
                    HasSubstr("b2|100%")));
  EXPECT_EQ(sitting.click(4), 2);
  EXPECT_EQ(sitting.frame({{"U"}}), 0);
  sitting.frame({{"C"}});
  sitting.wait_for_moves(1);
  EXPECT_TRUE(sitting.stage.awaits_person());
  EXPECT_EQ(sitting.frame({{"U"}}), 1);
}

TEST(BoardViewer, StaysResponsiveWhileTheOpponentThinks) {
  const Arena arena("ConnectFour");
  Sitting sitting(arena, nullptr, std::make_unique<Brooder>());
  EXPECT_EQ(sitting.click(2), 1);
  EXPECT_EQ(sitting.stage.last_cell(), 37);
  EXPECT_THAT(sitting.window.text, HasSubstr("thinking"));
  EXPECT_EQ(sitting.click(3), 1);
  EXPECT_EQ(sitting.frame({{"U"}}), 0);
  EXPECT_EQ(sitting.click(3), 1);
  sitting.window.keys = {{"Escape"}};
  EXPECT_FALSE(sitting.viewer.frame(0));
}

TEST(BoardViewer, AForcedPassTakesAnyClick) {
  const Arena arena("Othello");
  Sitting sitting(arena, nullptr, nullptr);
  for (const std::string_view name : split("d3 c3 b3 b2 f5 a3 a1 c1", ' ')) {
    ASSERT_TRUE(sitting.stage.play(leading_move(arena.spec(), name).value())) << name;
  }
  sitting.frame();
  EXPECT_THAT(sitting.window.text, HasSubstr("Click to pass"));
  EXPECT_EQ(sitting.click(27), 9);
}

TEST(BoardViewer, AWatchedGameEndsAndTheSidesChangeSeats) {
  const Arena arena("TicTacToe");
  Sitting sitting(arena, arena.factory().player("perfect"), arena.factory().player("perfect"));
  sitting.wait_for_moves(9);
  EXPECT_THAT(sitting.window.text, HasSubstr("A draw"));
  EXPECT_EQ(sitting.frame({{"U"}}, 9), 8);
  sitting.frame({{"Space"}});
  sitting.wait_for_moves(9);
  EXPECT_EQ(sitting.frame({}, 9), 0);
  EXPECT_EQ(sitting.stage.side_in(0).name, "other");
}

}  // namespace
}  // namespace hone::test
