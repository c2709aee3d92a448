"""Run folders that released versions of Hone wrote, which every later one must open."""

import json
import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released"
RUNS = sorted(path.parent for path in RELEASED.glob("*/*/expected.json"))


def test_each_family_of_agents_has_a_run():
    agents = {json.loads((run / "config.json").read_text())["agent"] for run in RUNS}
    assert agents >= {"ddqn", "rainbow", "qtable", "a3c", "ppo", "td3", "sac", "alphazero"}


def test_a_released_run_and_a_new_one_with_its_settings_are_one_line(hone):
    shutil.copytree(RELEASED / "0.1.0/ppo", hone.folder / "old")
    config = json.loads((hone.folder / "old/config.json").read_text())
    step = hone.lines("old/metrics.jsonl")[-1]["step"]
    again = f"train ppo {config['env']} --no-preset --config old/config.json --stop-at {step}"
    hone(f"{again} --seed 99 --out new")
    assert hone.json("plot old new -o a.csv")["labels"] == ["ppo"]
    hone(f"{again} --set scale_actions=none --out other")
    labels = hone.json("plot old new other -o a.csv")["labels"]
    assert labels == ["scale_actions=auto", "scale_actions=none"]


@pytest.mark.parametrize("stored", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_released_run_scores_plots_exports_and_resumes(hone, stored):
    env = json.loads((stored / "config.json").read_text())["env"]
    if env.endswith("-v5"):
        hone.needs_mujoco()
    check_released_run(hone, stored)


def check_released_run(hone, stored, plugin=None):
    """Its expected.json has what that release made of it. Other processors round differently."""
    shutil.copytree(stored, hone.folder / "run")
    expected = json.loads((stored / "expected.json").read_text())
    config = json.loads((stored / "config.json").read_text())
    for demonstrations in config.get("data", []):
        shutil.copy(stored / demonstrations, hone.folder)
    named = ["--env", plugin] if plugin else []

    for name, flag in (("latest", ""), ("best", "--best")):
        found = hone.json(f"eval run --episodes 5 {flag}", *named)["mean"]
        assert found == pytest.approx(expected[name], rel=1e-3)
    hone("plot run -o curve.svg")
    hone("export run -o policy.onnx")
    again = f"train {config['agent']} --no-preset --config run/config.json --stop-at 0"
    hone(again, plugin or config["env"])

    logged = hone.lines("run/metrics.jsonl")
    result = hone("resume run --json", *named)
    assert "warning" not in result.stderr
    lines = hone.lines("run/metrics.jsonl")
    assert lines[: len(logged)] == logged
    assert json.loads(result.stdout)["updates"] == expected["updates"]
    losses = {tag: value for tag, value in lines[-1].items() if tag.endswith("loss")}
    assert {tag: losses[tag] for tag in expected["losses"]} == pytest.approx(
        expected["losses"], rel=1e-2, abs=1e-4
    )
