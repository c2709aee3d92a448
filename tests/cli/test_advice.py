"""What check and train say about a task that is hard to learn."""

import json
import shutil
import signal
from pathlib import Path

import pytest

GUESS = "gym:advice_tasks:Guess"
PPO = "--set n_steps=100 --set batch_size=50 --set net_arch=[8] --set eval_every=0"
NO_BETTER = "no better than random actions"


@pytest.fixture
def tasks(gym):
    shutil.copy(Path(__file__).with_name("advice_tasks.py"), gym.folder)
    return gym


def warnings_in(text):
    return [line for line in text.splitlines() if line.startswith("warning: ")]


def test_check_passes_with_a_warning_for_each_symptom(tasks):
    odd = "--set env.size=2e6 --set env.prize=0 --set env.tosses=0 --set env.bound=1e6"
    result = tasks(f"check {GUESS} {odd} --json")
    report = json.loads(result.stdout)
    assert report["passed"]
    found = {warning["id"]: warning["message"] for warning in report["warnings"]}
    assert list(found) == [
        "stand_in_bounds",
        "observation_scale",
        "constant_reward",
        "endless_episodes",
    ]
    assert warnings_in(result.stderr) == [f"warning: {message}" for message in found.values()]
    page = (Path(__file__).parents[2] / "docs/troubleshooting.md").read_text()
    assert all(f"`{name}`" in page for name in found)


def test_the_parts_of_a_gymnasium_dict_are_named(tasks):
    scale, constant = warnings_in(
        tasks("check gym:advice_tasks:Meter --set env.size=4000 --steps 200").stderr
    )
    assert "part 'watts'" in scale
    assert "part 'day' was constant" in constant


def test_the_config_of_a_run_of_release_0_1_leaves_wide_actions_unscaled(tasks):
    stored = Path(__file__).parents[1] / "released/0.1.0/ppo/config.json"
    shutil.copy(stored, tasks.folder / "old.json")
    wide = f"train ppo {GUESS} --no-preset --set env.bound=1000 --stop-at 0"
    tasks(f"{wide} --config old.json --out repeated")
    tasks(f"{wide} --config old.json --set scale_actions=all --out changed")
    tasks(f"{wide} --out new")
    configs = [tasks.folder / run / "config.json" for run in ("repeated", "changed", "new")]
    scalings = [json.loads(config.read_text())["scale_actions"] for config in configs]
    assert scalings == ["none", "all", "auto"]


def test_a_resumed_run_does_not_repeat_its_warnings_but_gives_its_verdict(tasks):
    odd = "--set env.prize=1e-9 --set env.bound=1e6"
    paused = tasks(f"train ppo {GUESS} {PPO} {odd} --steps 1500 --stop-at 200 --out run").stderr
    bounds, reward = warnings_in(paused)
    assert "scale_actions=all" in bounds
    assert "always 0" in reward
    assert NO_BETTER not in paused
    resumed = tasks(f"resume run --env {GUESS}").stderr
    assert warnings_in(resumed) == []
    assert resumed.count(NO_BETTER) == 1
    assert "docs/troubleshooting.md" in resumed


def test_a_run_that_fails_for_its_units_learns_with_the_setting_that_it_names(tasks):
    start = f"train ppo {GUESS} {PPO} --steps 1500 --set env.prize=1e6 --set learning_rate=0.003"
    (warning,) = warnings_in(tasks(f"{start} --stop-at 200 --out raw").stderr)
    result = tasks(f"{start} --json --out mended --set {warning.split()[-1]}")
    assert warnings_in(result.stderr) == []
    assert NO_BETTER not in result.stderr
    assert json.loads(result.stdout)["eval"]["mean"] == 1e6


def test_training_and_evaluation_together_warn_once_of_endless_episodes(tasks):
    start = f"train dqn {GUESS} --steps 5000 --set env.tosses=0 --set learning_starts=5000"
    limited = tasks(f"{start} --set run.eval_env.max_episode_steps=5 --out limited")
    assert warnings_in(limited.stderr) == []
    process = tasks.start(f"{start} --out run")
    said = ""
    while "Evaluating" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    process.send_signal(signal.SIGINT)
    (warning,) = warnings_in(said + process.communicate(timeout=60)[1])
    assert "no episode has ended in 5,000 steps" in warning


def test_a_task_that_breaks_under_random_actions_keeps_its_result(tasks):
    result = tasks(
        f"train ppo gym:advice_tasks:Fragile {PPO} --steps 1000 --set learning_rate=0.003 --out run"
    )
    assert "not compared with random actions" in result.stderr
    assert json.loads((tasks.folder / "run/result.json").read_text())["eval"]["mean"] == 1
