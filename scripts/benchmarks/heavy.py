"""Training time with memory, with pixels and with priorities, on one thread."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import Contender, Job, Options, Rates, Table, peer_process, take_turns
from benchmarks.peers import time_learning

# RL Baselines3 Zoo's for CartPoleNoVel, without its normalising and its schedules.
ZOO_LSTM = {
    "n_envs": 8,
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 20,
    "gamma": 0.98,
    "gae_lambda": 0.8,
    "learning_rate": 0.001,
    "recurrent": "lstm",
    "recurrent_size": 64,
    "net_arch": [64],
    "activation": "relu",
}
# The defaults of sb3-contrib.
DEFAULT_LSTM = {
    "n_steps": 128,
    "batch_size": 128,
    "recurrent": "lstm",
    "recurrent_size": 256,
    "net_arch": [64, 64],
    "activation": "tanh",
}
SIDE = 84
PIXELS = {"env.rows": SIDE, "env.columns": SIDE, "frame_stack": 4, "net_arch": [512]}
BUFFER = {"buffer_size": 10_000}


def recurrent_ppo(job: Job) -> float:
    import torch
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    settings = {key: value for key, value in job.settings.items() if key != "recurrent"}
    envs = make_vec_env(job.env, settings.pop("n_envs", 1), seed=1)
    policy = {
        "lstm_hidden_size": settings.pop("recurrent_size"),
        "net_arch": settings.pop("net_arch"),
        "activation_fn": torch.nn.ReLU if settings.pop("activation") == "relu" else torch.nn.Tanh,
    }
    model = RecurrentPPO(
        "MlpLstmPolicy", envs, seed=1, device="cpu", policy_kwargs=policy, **settings
    )
    return time_learning(model, job.steps)


def convolutional_dqn(job: Job) -> float:
    import gymnasium as gym
    import numpy as np
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

    class Catch(gym.Env):
        """Hone's Catch-v0, which Gymnasium lacks."""

        observation_space = gym.spaces.Box(0, 255, (1, SIDE, SIDE), np.uint8)
        action_space = gym.spaces.Discrete(3)

        def picture(self) -> Any:
            pixels: Any = np.zeros((1, SIDE, SIDE), np.uint8)
            pixels[0, self.row, self.column] = pixels[0, -1, self.paddle] = 255
            return pixels

        def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
            super().reset(seed=seed, options=options)
            self.row: int = 0
            self.column: int = self.np_random.integers(SIDE)
            self.paddle: int = SIDE // 2
            return self.picture(), {}

        def step(self, action: int) -> Any:
            self.row += 1
            self.paddle = min(max(self.paddle + action - 1, 0), SIDE - 1)
            landed = self.row == SIDE - 1
            reward = (1.0 if self.paddle == self.column else -1.0) if landed else 0.0
            return self.picture(), reward, landed, False, {}

    torch.set_num_threads(1)
    envs = VecFrameStack(DummyVecEnv([Catch]), job.settings["frame_stack"])
    return time_learning(DQN("CnnPolicy", envs, seed=1, device="cpu", **BUFFER), job.steps)


ROWS: list[tuple[str, Job, str, Callable[[Job], float], float]] = [
    (
        "PPO, LSTM of 64, Zoo",
        Job("ppo", "CartPole-v1", 4096, ZOO_LSTM),
        "sb3-contrib",
        recurrent_ppo,
        2,
    ),
    (
        "PPO, LSTM of 256, defaults",
        Job("ppo", "CartPole-v1", 512, DEFAULT_LSTM),
        "sb3-contrib",
        recurrent_ppo,
        2,
    ),
    (
        "DQN, 4 × 84 × 84 pixels, defaults",
        Job("dqn", "Catch-v0", 400, PIXELS | BUFFER),
        "Stable-Baselines3",
        convolutional_dqn,
        1,
    ),
]


def race(
    name: str, job: Job, peer: str, measure: Callable[[Job], float], options: Options
) -> Rates:
    with peer_process() as process:
        contenders: dict[str, Contender] = {
            "Hone": (lambda: options.hone.train(job, "--threads", "1").rate, 3),
            peer: (lambda: process.submit(measure, job).result(), 3),
        }
        return take_turns(name, contenders, options)


def against_peers(options: Options) -> Table:
    table = Table(["Steps per second", "Hone", "Peer", "The peer's", "Ratio", "Target"])
    for name, job, peer, measure, target in ROWS:
        if not options.wants(name):
            continue

        rates = race(name, job, peer, measure, options)
        ratio = rates.ratio("Hone", peer)
        verdict = table.judge(str(target), ratio >= target)
        table.rows.append(
            [name, rates.best("Hone"), peer, rates.best(peer), f"{ratio:.2f}", verdict]
        )
    return table


def stretches(options: Options, run: Path, prioritized: bool) -> Iterator[float]:
    """Steps per second over each further stretch of one run, whose buffer starts full."""
    full, stretch = 1_000_000, 50_000
    settings = ["eval_every=0", f"learning_starts={full}", f"prioritized_replay={prioritized}"]
    flags = [word for setting in settings for word in ("--set", setting)]
    flags += ["--no-preset", "--steps", "1e7", "--stop-at", str(full), "--out", str(run)]
    before, _ = options.hone.json("train", "dqn", "CartPole-v1", *flags)
    while True:
        stop = str(before["steps"] + stretch)
        after, _ = options.hone.json("resume", str(run), "--stop-at", stop, "--threads", "1")
        yield stretch / (after["train_seconds"] - before["train_seconds"])
        before = after


def cost_of_priorities(options: Options) -> Table:
    """In many short turns, since the difference is no larger than the machine's swings."""
    table = Table(
        ["DQN with a million transitions stored", "Uniform", "Prioritised", "Added", "Target"]
    )
    if options.wants(name := "Steps per second, defaults, prioritised replay"):
        with tempfile.TemporaryDirectory() as folder:
            contenders: dict[str, Contender] = {
                key: (stretches(options, Path(folder, key), key == "prioritised").__next__, 25)
                for key in ("uniform", "prioritised")
            }
            rates = take_turns(name, contenders, options)
        added = rates.ratio("uniform", "prioritised") - 1
        speeds = [rates.best("uniform"), rates.best("prioritised")]
        table.rows.append([name, *speeds, f"{added:.0%}", table.judge("under 25%", added < 0.25)])
    return table


def run(options: Options) -> list[Table]:
    return [against_peers(options), cost_of_priorities(options)]
