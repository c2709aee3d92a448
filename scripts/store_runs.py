#!/usr/bin/env python3
"""Writes a small paused run of each family of agents, and what it should give, for tests/released.

Run it for a release that changes a format. Folders of earlier releases stay as they are.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

SMALL = "net_arch=[6] steps=200 log_every=40 eval_every=80 eval_episodes=1 final_eval_episodes=1"
SHORT = "env.max_episode_steps=25"
REPLAY = "buffer_size=60 learning_starts=20 batch_size=8"
ROLLOUT = f"n_envs=2 n_steps=10 norm_reward=true {SHORT}"
RUNS = {
    "ddqn TicTacToe": f"{REPLAY} n_heads=2 prior_scale=1 env.pool_every=80 env.pool_size=2",
    "rainbow CartPole-v1": f"{REPLAY} n_atoms=5 frame_stack=2 norm_obs=true",
    "qrdqn Catch-v0": f"{REPLAY} n_quantiles=3 conv_channels=[1] buffer_size=20",
    "qtable FrozenLake-v1": "double_q=true initial_q=1 steps=400",
    "a3c LunarLander-v3": f"{ROLLOUT} n_workers=1 round_steps=20 norm_obs=true",
    "ppo Pendulum-v1": f"{ROLLOUT} batch_size=10 n_epochs=2 recurrent=lstm recurrent_size=3"
    " use_sde=true rnd=true rnd_features=2 frame_stack=2",
    "td3 Pendulum-v1": f"{REPLAY} {SHORT} action_noise=ou norm_return=true layer_norm=true",
    "sac Pendulum-v1": f"{REPLAY} {SHORT} n_steps=2",
    "alphazero TicTacToe": "n_envs=4 simulations=4 eval_simulations=4 learning_starts=0"
    " batch_size=8 buffer_size=60 gradient_steps=1",
}


def store(binary: Path, pairing: str, folder: Path) -> None:
    def hone(*words: str | Path) -> Any:
        return json.loads(subprocess.check_output([binary, *words, "--json"]))

    settings = f"{SMALL} {RUNS[pairing]}".split()
    sets = [word for setting in settings for word in ("--set", setting)]
    sets = sets[2:] if pairing.startswith("qtable") else sets  # which has no net_arch
    hone("train", *pairing.split(), "--no-preset", *sets, "--stop-at", "160", "--out", folder)
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        updates = hone("resume", copy)["updates"]
        last = json.loads(Path(copy, "metrics.jsonl").read_text().splitlines()[-1])
    expected = {
        "latest": hone("eval", folder, "--episodes", "5")["mean"],
        "best": hone("eval", folder, "--episodes", "5", "--best")["mean"],
        "updates": updates,
        "losses": {tag: value for tag, value in last.items() if tag.endswith("loss")},
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


def store_ranks(binary: Path, folder: Path) -> None:
    sets = [word for setting in f"{SMALL} {ROLLOUT}".split() for word in ("--set", setting)]
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", str(binary)]
    flags = ["--no-preset", *sets, "--stop-at", "160", "--out", str(folder)]
    subprocess.run([*launcher, "train", "a2c", "CartPole-v1", *flags], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as tests/released/0.2.0")
    parser.add_argument("--hone", type=Path, default=Path("build/bin/hone"))
    arguments = parser.parse_args()
    for pairing in RUNS:
        store(arguments.hone.resolve(), pairing, arguments.folder / pairing.split()[0])
    store_ranks(arguments.hone.resolve(), arguments.folder / "two_ranks")


if __name__ == "__main__":
    main()
