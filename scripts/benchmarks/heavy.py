"""Training time with the peers' own recurrent settings and with priorities, on one thread."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.common import Contender, Job, Options, Table, in_peer_process, take_turns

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
ROWS = {
    "PPO, LSTM of 64, Zoo": Job("ppo", "CartPole-v1", 2048, ZOO_LSTM),
    "PPO, LSTM of 256, defaults": Job("ppo", "CartPole-v1", 512, DEFAULT_LSTM),
}


def against_peers(options: Options) -> Table:
    def hone(job: Job) -> float:
        return options.hone.train(job, "--threads", "1").rate

    table = Table(["Steps per second", "Hone", "sb3-contrib", "Ratio", "Target"])
    for name in filter(options.wants, ROWS):
        with ExitStack() as stack:
            contenders: dict[str, Contender] = {
                "Hone": partial(hone, ROWS[name]),
                "peer": in_peer_process(stack, partial(peers.stable_baselines3, ROWS[name])),
            }
            rates = take_turns(name, contenders, 3, options)
        ratio = rates.ratio("Hone", "peer")
        verdict = table.judge("2", ratio >= 2)
        table.rows.append([name, *map(rates.best, contenders), f"{ratio:.2f}", verdict])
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
                key: stretches(options, Path(folder, key), key == "prioritised").__next__
                for key in ("uniform", "prioritised")
            }
            rates = take_turns(name, contenders, 25, options)
        added = rates.ratio("uniform", "prioritised") - 1
        speeds = [rates.best("uniform"), rates.best("prioritised")]
        table.rows.append([name, *speeds, f"{added:.0%}", table.judge("under 25%", added < 0.25)])
    return table


def run(options: Options) -> list[Table]:
    return [against_peers(options), cost_of_priorities(options)]
