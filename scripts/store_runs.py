#!/usr/bin/env python3
"""Writes what tests/released keeps of a release: small paused runs, saved models and the examples.

Run it once for each release, after `scripts/test --all` and with that script's Python. Folders of
earlier releases stay as they are.
"""

import argparse
import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SMALL = "steps=200 log_every=40 eval_every=80 eval_episodes=1 final_eval_episodes=1"
SHORT = "env.max_episode_steps=25"
REPLAY = "net_arch=[6] buffer_size=60 learning_starts=20 batch_size=8"
ROLLOUT = f"net_arch=[6] n_envs=2 n_steps=10 norm_reward=true {SHORT}"
PPO = f"{ROLLOUT} batch_size=10 n_epochs=2"
DATA = "demonstrations.csv"
# By folder: the agent, the environment and the settings.
RUNS = {
    "ddqn": f"ddqn TicTacToe {REPLAY} n_heads=2 prior_scale=1 env.pool_every=80 env.pool_size=2",
    "rainbow": f"rainbow CartPole-v1 {REPLAY} n_atoms=5 frame_stack=2 norm_obs=true",
    "qrdqn": f"qrdqn Catch-v0 {REPLAY} n_quantiles=3 conv_channels=[1] buffer_size=20",
    "pqn": "pqn CartPole-v1 net_arch=[6] n_envs=2 n_steps=10 batch_size=10",
    "qtable": "qtable FrozenLake-v1 double_q=true initial_q=1 steps=400",
    "a3c": f"a3c LunarLander-v3 {ROLLOUT} n_workers=1 round_steps=20 norm_obs=true",
    "ppo": f"ppo Pendulum-v1 {PPO} recurrent=lstm recurrent_size=3 use_sde=true rnd=true"
    " rnd_features=2 frame_stack=2",
    "td3": f"td3 Pendulum-v1 {REPLAY} {SHORT} action_noise=ou norm_return=true layer_norm=true",
    "sac": f"sac Pendulum-v1 {REPLAY} {SHORT} n_steps=2",
    "tqc": f"tqc Hopper-v5 {REPLAY} {SHORT} n_quantiles=4 top_quantiles_to_drop_per_net=1",
    "bc": f"bc CartPole-v1 net_arch=[6] batch_size=8 data={DATA}",
    "alphazero": "alphazero TicTacToe net_arch=[6] n_envs=4 simulations=4 eval_simulations=4"
    " learning_starts=0 batch_size=8 buffer_size=60 gradient_steps=1",
    "hindsight": f"dqn BitFlip-v0 {REPLAY} her=true env.n_bits=4",
    "recurrent_replay": f"sac PendulumNoVel-v1 {REPLAY} {SHORT} recurrent=gru recurrent_size=3",
    "self_play": f"ppo AirHockey-v0 {PPO} env.pool_every=80 env.pool_size=2",
}
# On the plug-ins of the examples, by their names.
PLUGIN_RUNS = {
    "chase": f"ppo {PPO} central_critic=true steps=400 env.max_episode_steps=15",
    "battery": f"ppo {PPO} norm_obs=true",
}


def as_flags(settings: list[str]) -> list[str]:
    return ["--no-preset", *(f"--set={setting}" for setting in SMALL.split() + settings)]


def write_expected(folder: Path, expected: dict[str, Any]) -> None:
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


def store(binary: Path, command: list[str], folder: Path, is_plugin: bool = False) -> None:
    agent, env, *settings = command
    named = ["--env", env] if is_plugin else []
    with tempfile.TemporaryDirectory() as work:

        def hone(*words: str) -> Any:
            return json.loads(subprocess.check_output([binary, *words, "--json"], cwd=work))

        if agent == "bc":
            hone("train", "ppo", env, "--steps", "500", "--out", "expert")
            hone("record", "expert", "-o", DATA, "--episodes", "2", "--steps", "30")
        hone("train", agent, env, *as_flags(settings), "--stop-at", "160", "--out", "run")
        shutil.copytree(Path(work, "run"), folder)
        if agent == "bc":
            shutil.copy(Path(work, DATA), folder)
        expected = {
            "latest": hone("eval", "run", "--episodes", "5", *named)["mean"],
            "best": hone("eval", "run", "--episodes", "5", "--best", *named)["mean"],
            "updates": hone("resume", "run", *named)["updates"],
        }
        last = json.loads(Path(work, "run/metrics.jsonl").read_text().splitlines()[-1])
    expected["losses"] = {tag: value for tag, value in last.items() if tag.endswith("loss")}
    write_expected(folder, expected)


def store_ranks(binary: Path, folder: Path) -> None:
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", str(binary)]
    flags = [*as_flags(ROLLOUT.split()), "--stop-at", "160", "--out", str(folder)]
    subprocess.run([*launcher, "train", "a2c", "CartPole-v1", *flags], check=True)


def store_models(build: Path, folder: Path) -> None:
    """Models that the Python package trained on a Gymnasium object."""
    sys.path.insert(0, str(build / "python/site"))
    hone, gymnasium = (importlib.import_module(name) for name in ("hone", "gymnasium"))
    arguments: dict[str, dict[str, Any]] = {
        "PPO": {"n_steps": 20, "batch_size": 10, "learning_rate": lambda left: left * 1e-3},
        "SAC": {"buffer_size": 60, "learning_starts": 20, "batch_size": 8},
    }
    for name, given in arguments.items():
        env = gymnasium.make("Pendulum-v1")
        kind = getattr(hone, name)
        model = kind("MlpPolicy", env, policy_kwargs={"net_arch": [6]}, seed=1, **given)
        model.learn(100).save(folder / name)
        obs, _ = env.reset(seed=1)
        action, _ = model.predict(obs, deterministic=True)
        write_expected(folder / name, {"obs": obs.tolist(), "action": action.tolist()})


def build_examples(build: Path, examples: Path, work: Path) -> None:
    for command in (
        ["--install", str(build), "--prefix", str(work / "hone")],
        ["-S", str(examples), "-B", str(work), f"-DCMAKE_PREFIX_PATH={work / 'hone'}"],
        ["--build", str(work), "--target", *PLUGIN_RUNS],
    ):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as tests/released/0.2.0")
    folder = parser.parse_args().folder.resolve()
    if folder.exists():
        parser.error(f"{folder} exists, and a release's files are never changed")
    build = ROOT / "build"
    binary = build / "bin/hone"
    shutil.copytree(
        ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name, command in RUNS.items():
        store(binary, command.split(), folder / name)
    store_ranks(binary, folder / "two_ranks")
    store_models(build, folder / "python")
    with tempfile.TemporaryDirectory() as work:
        build_examples(build, folder / "examples", Path(work))
        for name, command in PLUGIN_RUNS.items():
            agent, *settings = command.split()
            plugin = f"{work}/lib{name}.so"
            store(binary, [agent, plugin, *settings], folder / "plugins" / name, is_plugin=True)


if __name__ == "__main__":
    main()
