"""The agent bc, and the files that it reads."""

import csv
import io

import pytest
from test_export import compare, run_c, run_onnx, trace

BRIEF = "--steps 1600 --set eval_every=0 --set final_eval_episodes=1"


@pytest.fixture
def rows(hone):
    """Random episodes of CartPole with their header, which are also in steps.csv."""
    hone("record CartPole -o steps.csv --episodes 4")
    return list(csv.reader((hone.folder / "steps.csv").read_text().splitlines()))


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def changed(rows, line, column, value):
    copy = [list(row) for row in rows]
    copy[line - 1][rows[0].index(column)] = value
    return text_of(copy)


def test_a_clone_balances_the_pole_and_ppo_goes_on_from_it(hone):
    hone("train ppo CartPole --out expert --set final_eval_episodes=1 --set eval_every=0")
    hone("record expert -o one.csv --episodes 4")
    hone("record expert -o two.csv --episodes 4 --seed 1")
    expert = hone.json("eval expert --episodes 10")["mean"]
    settings = "--set final_eval_episodes=10 --set eval_every=50000"
    result = hone(
        f"train bc CartPole --out clone --set data=one.csv,two.csv {settings}",
        *["--set", "net_arch=[16]", "--set", "norm_obs=true"],
    )
    assert "warning" not in result.stderr
    assert hone.json("eval clone --episodes 10")["mean"] > 0.9 * expert > 400
    assert hone.lines("clone/metrics.jsonl")[-1]["train/validation_loss"] < 0.3
    hone("plot clone -o return.png")

    heir = hone.json(f"train ppo CartPole --init-from clone --steps 256 {settings}")
    assert heir["eval"]["mean"] > 0.8 * expert
    refusal = hone.refuses("train ppo CartPole --init-from clone --set norm_obs=false")
    assert "it needs norm_obs=true" in refusal


def test_a_spreadsheets_copy_gives_the_same_policy(hone, rows):
    header, *steps = rows
    action = header.index("action_0")
    truths = [[*r[:action], ["FALSE", "TRUE"][int(r[action])], *r[action + 1 :]] for r in steps]
    copies = [
        text_of(rows, lineterminator="\r\n", quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
        text_of([header, [], *truths, [""] * len(header)]).rstrip().encode("utf-16"),
        text_of(
            [["Note", *[name.upper() for name in reversed(header)]]]
            + [['a "good",\nstep', *reversed(row)] for row in reversed(steps)]
        ).encode(),
        text_of([[*header, "fast, slow"], *([*r, "a;b"] for r in steps)], delimiter=";").encode(),
        text_of(rows, delimiter="\t").encode("utf-16"),
    ]
    hone(f"train bc CartPole {BRIEF} --set data=steps.csv --set frame_stack=2 --out clean")
    for i, copy in enumerate(copies):
        (hone.folder / "copy.csv").write_bytes(copy)
        hone(f"train bc CartPole {BRIEF} --set data=copy.csv --set frame_stack=2 --out copy{i}")
        assert hone.policy(f"copy{i}") == hone.policy("clean")


def test_bad_data_is_refused_with_its_line(hone, rows):
    for text, cause in [
        (text_of(rows, delimiter=";").replace(".", ","), "write it with a decimal point"),
        (text_of(rows, delimiter="|"), "line 1: there is no column 'episode' in the header"),
        (changed(rows, 3, "obs_1", "0,5"), "line 3: 'obs_1' is '0,5', not a number; write it"),
        (changed(rows, 3, "obs_1", ""), "line 3: 'obs_1' is empty"),
        (changed(rows, 3, "obs_1", "1e60"), "line 3: 'obs_1' is '1e60', not a number from"),
        (changed(rows, 4, "action_0", "2"), "line 4: 'action_0' is '2', not a whole number from"),
        (changed(rows, 4, "action_0", "0.5"), "line 4: 'action_0' is '0.5', not a whole number"),
        (changed(rows, 4, "step", "0"), "line 4: step 0 of episode 0 is on line 2 too"),
        (changed(rows, 1, "obs_3", "x"), "no column 'obs_3', but the task observes Box(4)"),
        (changed(rows, 1, "value", "obs_4"), "line 1: there is a column 'obs_4'"),
        (changed(rows, 1, "value", "obs_0"), "line 1: there are 2 columns 'obs_0'"),
        (text_of([*rows[:2], rows[2][:8]]), "line 3: expected 11 fields"),
        (text_of(rows[:2]) + '"0', "line 3: a quote is never closed"),
        (text_of(rows[:1]), "has no steps"),
    ]:
        (hone.folder / "bad.csv").write_text(text)
        assert cause in hone.refuses("train bc CartPole --set data=steps.csv,bad.csv")
    assert "set data=FILE.csv" in hone.refuses("train bc CartPole")
    assert "given twice" in hone.refuses("train bc CartPole --set data=steps.csv,./steps.csv")


def test_an_action_that_its_mask_forbids_is_refused(gym):
    gym("record gym:Taxi-v4 -o taxi.csv --episodes 2")
    rows = list(csv.reader((gym.folder / "taxi.csv").read_text().splitlines()))
    mask = "mask_" + rows[1][rows[0].index("action_0")]
    (gym.folder / "taxi.csv").write_text(changed(rows, 2, mask, "0"))
    result = gym("train bc gym:Taxi-v4 --set data=taxi.csv", status=2)
    assert f"which '{mask}' forbids" in result.stderr


def test_a_resume_is_exact_and_notices_other_data(hone, rows):
    command = f"train bc CartPole {BRIEF} --set data=steps.csv --set norm_obs=true"
    hone(f"{command} --out whole")
    hone(f"{command} --out paused --stop-at 800")
    (hone.folder / "steps.csv").write_text(changed(rows, 2, "obs_0", "1"))
    assert "the files in data have changed" in hone.refuses("resume paused")
    (hone.folder / "steps.csv").write_text(text_of(rows, lineterminator="\r\n"))
    hone("resume paused")
    assert hone.policy("paused") == hone.policy("whole")


def test_a_clone_is_exported(hone, package):
    hone("record Pendulum -o steps.csv --episodes 2")
    hone(f"train bc Pendulum {BRIEF} --out run --set data=steps.csv --set frame_stack=2")
    hone("export run -o policy.onnx")
    hone("export run -o p.h")
    steps = trace(hone)
    for results in (
        run_onnx(hone.folder / "policy.onnx", steps, package),
        run_c(hone.folder / "p.h", steps, package),
    ):
        compare(results, steps, "bc", package("numpy"))
