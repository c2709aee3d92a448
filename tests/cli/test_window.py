"""The real window, under Xvfb, with real key presses."""

import os
import signal
import subprocess

import pytest
from test_metrics import table


class Screen:
    def __init__(self, hone, server, display):
        self.hone = hone
        self.server = server
        hone.environment["DISPLAY"] = display

    def x(self, *command):
        return subprocess.run(command, env=self.hone.environment, capture_output=True).stdout

    def ask(self, *action):
        return self.x("xdotool", "search", "--onlyvisible", "--name", "^Hone ", *action).decode()

    def wait_for_title(self, text):
        """Without a window manager, SFML 3.1 sets only the ASCII characters of a title."""
        forms = (text, text.encode("ascii", "ignore").decode())
        self.hone.wait_for(lambda: any(form in self.ask("getwindowname") for form in forms))

    def open(self, command):
        process = self.hone.start(command)
        self.wait_for_title(" · ")
        self.ask("windowfocus", "--sync")
        return process

    def press(self, *keys):
        self.x("xdotool", "key", *keys)

    def colors(self):
        """Counts of the screen's pixels, by their blue, green and red bytes."""
        dump = self.x("xwd", "-root", "-silent")[-1600 * 900 * 4 :]
        return lambda rgb: dump.count(bytes.fromhex(rgb)[::-1])


@pytest.fixture
def screen(hone):
    ours, theirs = os.pipe()
    command = ["Xvfb", "-displayfd", str(theirs), "-screen", "0", "1600x900x24", "-noreset"]
    with subprocess.Popen(command, pass_fds=[theirs], stderr=subprocess.DEVNULL) as server:
        os.close(theirs)
        with os.fdopen(ours) as announcement:
            yield Screen(hone, server, ":" + announcement.readline().strip())
        server.terminate()


ORANGE = "ff9248"
TEAL = "4fd1c5"


def test_a_run_can_be_watched_scored_and_plotted_while_it_is_written(hone, screen):
    writer = hone.start("train ppo cartpole --steps 1e9 --out run --set checkpoint_seconds=0")
    metrics = hone.folder / "run/metrics.jsonl"
    hone.wait_for(lambda: metrics.exists() and metrics.read_text().count("\n") > 1)
    watcher = screen.open("watch run")
    for _ in range(10):
        assert hone.json("eval run --episodes 1")["mean"] > 0
        hone("plot run -o curve.csv")
    screen.press("Escape")
    assert (watcher.wait(60), writer.poll()) == (0, None)


def test_watch_obeys_its_keys(hone, run, screen):
    process = screen.open("watch run --at 2000")
    screen.press("space")
    screen.wait_for_title("paused")
    screen.press("r", "n", "n", "n", "plus", "plus", "minus")
    screen.wait_for_title("paused at step 3 · speed 2×")
    cart = hone.wait_for(lambda: screen.colors()(ORANGE))
    assert cart > 3000

    screen.ask("windowsize", "640", "360")
    hone.wait_for(lambda: 0.15 * cart < screen.colors()(ORANGE) < 0.3 * cart)
    screen.press("s")
    hone.wait_for((hone.folder / "hone-screenshot-1.png").exists)
    screen.press("f")
    hone.wait_for(lambda: "1600x900" in screen.ask("getwindowgeometry"))
    hone.wait_for(lambda: screen.colors()(ORANGE) > 1.3 * cart)
    screen.ask("windowfocus", "--sync")
    screen.press("Escape")
    assert process.wait(30) == 0


def test_play_drives_the_car(hone, screen):
    screen.open("play mountaincar")
    screen.wait_for_title("press a control to start")
    assert screen.colors()(TEAL) == 0
    screen.x("xdotool", "keydown", "Right")
    hone.wait_for(lambda: screen.colors()(TEAL) > 50)  # the arrow that shows the throttle
    screen.x("xdotool", "keyup", "Right")
    hone.wait_for(lambda: screen.colors()(TEAL) == 0)


def test_a_mallet_is_moved_by_mouse_and_by_keys(hone, screen):
    def step_to(step):
        screen.press("n")
        screen.wait_for_title(f"paused at step {step}")

    process = screen.open("play airhockey -o mine.csv")
    screen.ask("mousemove", "--window", "%1", "600", "150")  # above the mallet, and ahead of it
    step_to(1)
    step_to(2)
    screen.press("Down")
    step_to(3)
    screen.press("Escape")
    assert process.wait(30) == 0
    _, by_mouse, by_key = table(hone.folder / "mine.csv")
    assert min(float(by_mouse["action_0"]), float(by_mouse["action_1"])) > 0.2
    assert (float(by_key["action_0"]), float(by_key["action_1"])) == (0, -0.6)


def test_a_board_is_played_by_mouse_and_closes_in_mid_thought(hone, screen):
    def click(x, y):
        screen.ask("mousemove", "--window", "%1", str(x), str(y), "click", "1")

    process = screen.open("play connectfour --opponent mcts:200")
    red, yellow = "f0505f", "ffd166"
    before = screen.colors()
    click(500, 300)
    screen.wait_for_title("move 2")
    hone.wait_for(lambda: screen.colors()(yellow) > before(yellow) + 2500)
    assert screen.colors()(red) > before(red) + 2500
    screen.press("u")
    screen.wait_for_title("move 0")
    screen.press("Escape")
    assert process.wait(30) == 0

    process = screen.open("play othello --opponent mcts:1000000 --side second")
    screen.wait_for_title("thinking")
    screen.press("c")
    click(465, 200)
    screen.wait_for_title("move 1 · thinking")
    screen.press("Escape")
    assert process.wait(30) == 0


def test_a_watched_run_outlives_its_window_and_gives_the_same_policy(hone, run, screen):
    command = "train ppo CartPole --steps 4000 --watch"
    process = screen.open(f"{command} --out closed --pace 1")
    hone.wait_for((hone.folder / "closed/checkpoint.safetensors").exists)
    assert len(hone.lines("closed/metrics.jsonl")) == 0  # held back by its pace
    screen.press("Escape")
    assert process.wait(60) == 0
    hone(f"{command} --out open")
    assert hone.policy("closed") == hone.policy("open") == hone.policy("run")


def test_a_watched_run_outlives_its_display(hone, run, screen):
    process = screen.open("train ppo CartPole --steps 4000 --watch --out orphan --pace 1")
    screen.server.terminate()
    assert process.wait(60) == 0
    assert hone.policy("orphan") == hone.policy("run")


def test_a_display_that_is_gone_is_refused(hone):
    assert "DISPLAY is not set" in hone.refuses("watch cartpole")
    hone.environment["DISPLAY"] = "unix:59000"
    assert "cannot connect" in hone.refuses("watch cartpole")


@pytest.mark.parametrize(("ending", "status"), [("key", 0), ("signal", 130), ("display", 1)])
def test_play_records_every_step_however_it_ends(hone, screen, ending, status):
    process = screen.open("play mountaincar -o mine.csv")
    screen.press("n", "n", "r", "r", "Right")
    screen.press("n", "n", "n")
    screen.wait_for_title("episode 3 · paused at step 3")
    if ending == "key":
        screen.press("Escape")
    elif ending == "signal":
        process.send_signal(signal.SIGINT)
    else:
        screen.server.terminate()
    assert process.wait(30) == status
    assert process.stdout.read() == "Wrote mine.csv: 5 steps in 2 episodes\n"
    rows = table(hone.folder / "mine.csv")
    columns = ("episode", "step", "action_0", "truncated")
    assert ["".join(row[name] for row in rows) for name in columns] == [
        "00111",
        "01012",
        "11211",
        "01001",
    ]
    assert "exists already" in hone.refuses("play mountaincar -o mine.csv")
    hone("train bc mountaincar --set data=mine.csv --steps 800 --set final_eval_episodes=1")


def test_play_leaves_no_file_without_a_step(hone, screen):
    process = screen.open("play mountaincar -o mine.csv")
    screen.press("Escape")
    assert process.wait(30) == 0
    assert not (hone.folder / "mine.csv").exists()
    assert "board game" in hone.refuses("play tictactoe -o mine.csv")
