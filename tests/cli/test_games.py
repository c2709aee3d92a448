import json
import re
import shutil
import subprocess

import pytest

# The last is lost.
POSITIONS = ["a1 0", "b2", "a1b1", "a1b1b2c3a3 -1"]


@pytest.fixture
def zero(hone):
    """A short AlphaZero run, in the folder `zero`."""
    return hone.json("train alphazero tictactoe --steps 40000 --out zero")


def typed(hone, command, *lines):
    process = hone.start(command, stdin=subprocess.PIPE)
    out, err = process.communicate("".join(f"{line}\n" for line in lines), timeout=120)
    assert process.returncode == 0, err
    return out


def test_a_games_curve_and_score_are_against_fixed_opponents(hone, zero):
    assert zero["eval"] == hone.json("eval zero")
    assert zero["eval"]["opponent"] == "random"
    last = hone.lines("zero/metrics.jsonl")[-1]
    assert last["eval/points_vs_random"] > 0.8
    assert last["eval/points_vs_perfect"] <= 0.5
    hone("plot zero -o curve.svg")
    assert "Points per game against random" in (hone.folder / "curve.svg").read_text()
    assert hone.json("record zero -o game.gif --opponent perfect")["frames"] >= 9


def test_eval_reports_a_match(hone, zero):
    match = hone.json("eval zero --opponent mcts:3 --episodes 60")
    assert match["wins"] + match["draws"] + match["losses"] == match["episodes"] == 60
    assert match["mean"] == pytest.approx((match["wins"] - match["losses"]) / 60)
    assert 0 < match["elo_low"] < match["elo"] < match["elo_high"]
    assert match == hone.json("eval zero --opponent mcts:3 --episodes 60 --threads 1")
    assert "Elo +" in hone("eval zero --opponent mcts:3").stdout
    # Against itself each opening is played from both seats.
    mirror = hone.json("eval zero --opponent zero --simulations 0 --set env.eval_opening_moves=3")
    assert mirror["wins"] == mirror["losses"] > 0
    assert hone.json("eval random --env tictactoe --opponent perfect")["wins"] == 0


def test_eval_reports_positions_beside_baselines(hone, zero):
    (hone.folder / "clean.txt").write_text("\n".join(POSITIONS))
    (hone.folder / "saved.txt").write_text("\r\n\r\n".join(POSITIONS), encoding="utf-8-sig")
    report = hone.json("eval zero --positions clean.txt --simulations 200")
    assert (report["positions"], report["not_lost"], report["accuracy"]) == (4, 3, 1)
    assert list(report["baselines"]) == ["network", "mcts:200", "random"]
    chance = report["baselines"]["random"]
    assert chance["accuracy_not_lost"] == pytest.approx((1 / 8 + 4 / 8 + 3 / 7) / 3)
    assert (hone.folder / "cache/solved/TicTacToe.safetensors").exists()
    assert hone.json("eval zero --positions saved.txt --simulations 200") == report
    (hone.folder / "bad.txt").write_text("a1\n\nb2b2\n")
    assert "bad.txt, line 3: move 2, 'b2', is illegal" in hone.refuses(
        "eval zero --positions bad.txt"
    )


def test_a_run_trains_against_another_and_outlives_it(hone, zero):
    command = "train ppo tictactoe --steps 3000 --set env.opponent=zero --set n_envs=4"
    hone(f"{command} --out unbroken")
    hone(f"{command} --out paused --stop-at 1000")
    assert "not exact" not in hone("resume paused").stderr
    assert hone.policy("paused") == hone.policy("unbroken")
    hone(f"{command} --out changed --stop-at 1000")
    hone("resume zero --steps 45000")
    assert "opponent's run has changed" in hone("resume changed").stderr
    shutil.rmtree(hone.folder / "zero")
    assert hone.json("eval paused")["episodes"] == 100


def test_what_cannot_play_is_refused(hone, zero, run):
    hone("train dqn othello --stop-at 0 --set env.size=6 --set final_eval_episodes=1 --out small")
    assert json.loads((hone.folder / "small/config.json").read_text())["env.size"] == "6"
    (hone.folder / "one.txt").write_text("d3")
    for command, cause in {
        "play connectfour --opponent zero": "trained on TicTacToe, not ConnectFour",
        "play othello --opponent small": "trained on another board",
        "eval zero --opponent run": "trained on CartPole-v1",
        "train ppo connectfour --set env.opponent=zero": "trained on TicTacToe",
        "train ppo tictactoe --set env.eval_opponents=random,mtcs": "not 'mtcs'",
        "train alphazero cartpole": "needs a board game",
        "eval run --opponent random": "need a board game",
        "eval small --simulations 9": "needs an alphazero run",
        "eval small --positions one.txt": "Othello has none",
        "eval zero --positions one.txt --episodes 3": "does not combine",
        "eval zero --set env.opponent=perfect": "use --opponent",
        "eval mcts:5": "needs --env",
        "play tictactoe --side left": "first or second",
        "play tictactoe --best": "need a run folder",
    }.items():
        assert cause in hone.refuses(command)


def test_with_no_display_play_is_in_the_terminal(hone, zero):
    out = typed(hone, "play tictactoe --opponent zero", "A1", "a1", "z9", "undo", "undo", "quit")
    assert "O plays b2. Its choices: b2 (" in out
    assert "Its chance to win" in out
    assert "'a1' is illegal here; choose from b1 c1 a2 c2 a3 b3 c3" in out
    assert "'z9' is not a move" in out
    assert "no move of yours to take back" in out
    out = typed(hone, "play connectfour --side second", *"1111112222")
    assert "against mcts:10000" in out
    assert "Red wins" in out
    assert "The game is over" in out


def test_play_takes_the_evaluation_settings_that_are_given_and_marks_the_winning_line(hone):
    def play(options, moves):
        (hone.folder / "moves").write_text(moves)
        with (hone.folder / "moves").open() as typed:
            return hone(f"play ConnectFour {options}", stdin=typed).stdout

    def stones_at_first(said):
        board = [line for line in said.splitlines() if re.fullmatch(r"[ .XO\[\]]{20,}", line)][:6]
        return sum(line.count("X") + line.count("O") for line in board)

    assert stones_at_first(play("", "")) == 0
    opened = play("--set env.eval_opening_moves=4 --set env.eval_opponents=mcts:7,random", "")
    assert stones_at_first(opened) == 4
    assert "mcts:7" in opened
    assert "(X)" not in opened
    assert len(re.findall(r"\([XO]\)", play("", "1\n2\n7\n6\n3\n5\n4\n" * 6))) >= 3
