import csv
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BRIEF = {"steps": 600, "log_every": 100, "final_eval_episodes": 5, "eval_every": 0}
TUNE = Path(__file__).parents[2] / "scripts/tune.py"
SUITES = Path(__file__).parents[2] / "cli/suites"


def write_suite(hone, *rows, seeds=2):
    (hone.folder / "mine.json").write_text(json.dumps({"seeds": seeds, "rows": rows}, indent=1))


def row(agent="ppo", env="cartpole", settings=None, **more):
    return {"agent": agent, "env": env, "settings": BRIEF | (settings or {})} | more


def test_lists_expand_and_each_run_is_the_one_that_train_makes(hone):
    grid = {"learning_rate": [0.001, 0.01], "net_arch": [8, 8], "env": {"max_episode_steps": 50}}
    write_suite(
        hone,
        row(["ppo", "a2c"], settings=grid),
        row(
            env="acrobot",
            label="x|y/..",
            seeds=1,
            settings={"net_arch": [[4], []], "env.max_episode_steps": 9},
        ),
    )
    rows = hone.json("bench mine.json")["rows"]
    assert [r["label"] for r in rows] == [
        *(f"{agent} learning_rate={rate}" for agent in ("ppo", "a2c") for rate in (0.001, 0.01)),
        "x|y/.. net_arch=[4]",
        "x|y/.. net_arch=[]",
    ]
    assert [[run["seed"] for run in r["runs"]] for r in rows] == [[1, 2]] * 4 + [[1]] * 2
    assert all(r["passed"] and r["reference"] is None for r in rows)
    run = rows[3]["runs"][1]
    alone = hone.json(f"train a2c cartpole --config {run['run']}/config.json --out alone")
    assert (alone["eval"]["mean"], hone.policy("alone")) == (run["score"], hone.policy(run["run"]))
    out = hone.folder / "bench/mine"
    report = (out / "report.md").read_text()
    assert "| Acrobot-v1 | x\\|y/.. net_arch=[4] | 600 | 1 |" in report
    for picture in ("overview.png", "CartPole-v1.png", "Acrobot-v1.png"):
        assert f"]({picture})" in report
        assert (out / picture).read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "report.json").read_text())["rows"] == rows
    assert (
        len(hone.json("bench mine.json --only a2c/cartpole --first-seed 7 --seeds 1")["rows"]) == 2
    )

    assert (out / "report.md").read_text() == report


def test_the_score_and_its_interval_are_scipys(hone, package):
    stats = package("scipy.stats")
    write_suite(hone, row(env="pendulum", settings={"steps": 1, "n_steps": 8}), seeds=10)
    (result,) = hone.json("bench mine.json")["rows"]
    scores = [run["score"] for run in result["runs"]]

    def iqm(sample, axis=0):
        return stats.trim_mean(sample, 0.25, axis)

    assert result["score"] == pytest.approx(iqm(scores))
    low, high = stats.bootstrap(
        [scores], iqm, method="percentile", n_resamples=50_000, rng=0
    ).confidence_interval
    assert (result["low"], result["high"]) == pytest.approx((low, high), abs=0.05 * (high - low))


def test_a_miss_or_a_failure_gives_status_1_and_sinks_no_other_row(hone):
    # Every episode lasts 5 steps.
    five = {"env.max_episode_steps": 5}
    write_suite(
        hone,
        row(settings=five, label="within 2%", reference=5.1),
        row(settings=five, label="within std", reference={"mean": 6, "std": 5, "steps": 600}),
        row(settings=five, label="low", reference={"mean": 6, "std": 4.9}),
        row(settings=five, label="slow", reference={"mean": 5, "steps": 599}),
        row(settings={"optimizer": "sgd", "learning_rate": 1e30}, label="diverges"),
    )
    result = hone("bench mine.json --json", status=1)
    rows = json.loads(result.stdout)["rows"]
    assert [r["passed"] for r in rows] == [True, True, False, False, False]
    assert [r["score"] for r in rows] == [5, 5, 5, 5, None]
    assert "NaN" in rows[4]["runs"][0]["error"]
    assert "**over budget**" in result.stderr
    assert " left" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_bench_goes_on_to_the_same_result(hone, number):
    write_suite(hone, row(settings={"steps": 30_000, "checkpoint_seconds": 0.05}), seeds=3)
    hone("bench mine.json --out unbroken")
    process = hone.start("bench mine.json --out broken --threads 1")
    run = hone.folder / "broken/CartPole-v1/ppo"
    log = run / "seed2/metrics.jsonl"
    hone.wait_for(lambda: log.exists() and log.stat().st_size > 0)
    process.send_signal(number)
    assert process.wait() in (128 + number, -number)
    first = (run / "seed1/checkpoint.safetensors").stat().st_mtime_ns
    hone("bench mine.json --out broken")
    assert (run / "seed1/checkpoint.safetensors").stat().st_mtime_ns == first
    for seed in (1, 2, 3):
        path = f"CartPole-v1/ppo/seed{seed}"
        assert hone.policy(f"broken/{path}") == hone.policy(f"unbroken/{path}")


def test_a_bad_suite_is_refused_before_any_run(hone):
    for bad, cause in [
        (row("pop"), "unknown agent 'pop'"),
        (row(env="cartpol"), "did you mean 'CartPole-v1'"),
        (row("a2c", settings={"gama": 0.5}), "did you mean 'gamma'"),
        (row("a2c", settings={"gamma": [0.5, 2]}), "gamma"),
        (row("a2c", settings={"gamma": []}), "is empty"),
        (row("a2c", settings={"seed": 4}), "sets the seeds"),
        (row("a2c", settings={"torch_threads": 2}), "share LibTorch"),
        (row("a2c", metric=["a", "b"]), "takes one text"),
        (row("sac"), "needs continuous actions"),
        (row("a2c", lable="x"), "did you mean 'label'"),
        (row(), "two rows called 'ppo'"),
        ({"env": "cartpole"}, 'needs an "agent"'),
        ("ppo", "a list of objects"),
    ]:
        write_suite(hone, row(), bad)
        message = hone.refuses("bench mine.json")
        assert cause in message
        assert "mine.json, line " in message
    assert "a JSON file or one of" in hone.refuses("bench quik")
    assert "no row" in hone.refuses("bench quick --only sac")


def test_results_of_other_settings_are_not_mixed_in(hone):
    write_suite(hone, row())
    hone("bench mine.json")
    write_suite(hone, row(settings={"gamma": 0.5}))
    assert "gamma=0.98, not 0.5" in hone.refuses("bench mine.json")


def test_the_quick_suite_has_a_recorded_curve_and_a_reference(hone):
    (result,) = hone.json("bench quick --only ppo/cartpole --seeds 1")["rows"]
    assert (result["reference"], result["pass_mark"], result["passed"]) == (500, 490, True)
    recorded = json.loads((SUITES / "recorded/quick.json").read_text())
    assert set(json.loads((hone.folder / "bench/quick/only/curves.json").read_text())) < set(
        recorded
    )


@pytest.mark.parametrize("suite", ["mujoco", "atari", "hard"])
def test_each_row_has_a_published_reference_and_a_recorded_curve(reference_dir, suite):
    rows = json.loads(re.sub("//.*", "", (SUITES / f"{suite}.json").read_text()))["rows"]
    recorded = json.loads((SUITES / f"recorded/{suite}.json").read_text())
    assert set(recorded) == {f"{row['env']} {row['agent']}" for row in rows}
    published = list(csv.DictReader((reference_dir / "published_scores.csv").open()))
    for row in rows:
        task = row["env"].removeprefix("atari:").partition("-")[0]
        assert row["reference"] in [
            {key: float(score[key] or "nan") for key in ("mean", "std", "steps")}
            for score in published
            if score["algo"] == row["agent"] and score["env"].startswith(task)
        ]


def test_the_chart_of_a_game_shows_its_reference(hone):
    settings = {"steps": 2000, "eval_every": 500, "final_eval_episodes": 10}
    charts = set()
    for mean in (-1, -0.9):
        game = {"agent": "ddqn", "env": "TicTacToe", "seeds": 1, "reference": {"mean": mean}}
        write_suite(hone, game | {"settings": settings | {"env.eval_opponents": "random"}})
        hone("bench mine.json")
        charts.add((hone.folder / "bench/mine/TicTacToe.png").read_bytes())
    assert len(charts) == 2


def test_tuning_resumes_and_writes_a_config(hone, package):
    package("optuna")

    def tune(*flags):
        command = [
            sys.executable,
            TUNE,
            "ppo",
            "cartpole",
            "--hone",
            hone.binary,
            "-o",
            "best.json",
        ]
        command += ["--space", "space.json", "--set", "steps=3000", "--seeds", "1", *flags]
        return subprocess.run(command, cwd=hone.folder, capture_output=True, text=True)

    space = {"learning_rate": [1e-9, 0.01], "net_arch": [[8]], "n_epochs": {"low": 4, "high": 6}}
    (hone.folder / "space.json").write_text(json.dumps(space))
    assert tune("--trials", "12").returncode == 0
    again = tune("--trials", "13").stderr
    assert "Trial 12 " in again
    assert "Trial 13 " not in again
    run = hone.json("train ppo cartpole --config best.json")
    config = json.loads((hone.folder / run["run"] / "config.json").read_text())
    assert (config["learning_rate"], config["net_arch"], config["steps"]) == (0.01, [8], 3000)
    assert "a study of something else" in tune("--set", "gamma=0.5").stderr
    assert "did you mean 'gamma'" in tune("--set", "gama=0.5").stderr
