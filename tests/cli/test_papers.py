"""The papers' settings in examples/papers, and the preset of the MuJoCo tasks."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/papers/*")), ids=lambda path: path.stem)
def test_a_papers_settings_load_by_the_command_in_its_first_line(gym, package, path):
    command, *lines = path.read_text().splitlines()
    assert command.endswith(f" --no-preset --config examples/papers/{path.name}")
    agent, env = command.split()[3:5]
    assert any(path.name in page.read_text() for page in ROOT.glob("docs/agents/*.md"))
    if env.startswith("atari:"):
        package("ale_py")
    else:
        gym.needs_mujoco()
    wanted = json.loads("".join(line for line in lines if not line.startswith("//")))
    fewer = {key: 1 for key in ("n_envs", "n_workers") if key in wanted}
    fewer |= {"buffer_size": 1000} if "buffer_size" in wanted else {}
    brief = {"final_eval_episodes": 1, "env.max_episode_steps": 2}
    flags = [f"--set={key}={value}" for key, value in (fewer | brief).items()]
    gym(f"train {agent} {env} --no-preset --stop-at 0 --out run --config", path, *flags)
    config = json.loads((gym.folder / "run/config.json").read_text())
    assert {key: config[key] for key in wanted} == wanted | fewer


def test_one_preset_serves_the_mujoco_tasks_unless_a_task_has_its_own(hone):
    hone.needs_mujoco()
    for env in hone.json("list")["envs"]:
        if env["name"].endswith("-v5"):
            assert env["presets"] == ["ppo", "ddpg", "td3", "sac", "tqc"]

    def settings(env):
        return {s["name"]: s["default"] for s in hone.json("describe tqc --env", env)["settings"]}

    assert settings("Ant") == settings("Reacher") != settings("gym:Ant-v5")
    assert settings("HalfCheetah")["top_quantiles_to_drop_per_net"] == 0
