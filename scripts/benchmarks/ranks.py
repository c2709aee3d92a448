"""What a second MPI rank gains, and what sharing an update costs."""

import subprocess
from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks.common import Contender, Hone, Job, Options, Table, take_turns

NAME = "PPO, walker"
TRANSPORTS = {
    "Shared memory": "--mca pml ob1 --mca btl self,vader",
    "TCP on loopback": "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo",
}
# The preset's own sizes, which the cost of an update needs.
SIZES = {"n_envs": 8, "n_steps": 512, "batch_size": 256, "n_epochs": 8, "net_arch": [64, 64]}
STEPS_PER_UPDATE = 256 / 8
GRADIENT_VALUES = 11_849
WALKER = Job("ppo", "BipedalWalker-v3", 65_536, SIZES | {"eval_every": 0, "final_eval_episodes": 1})
ROUNDS = 7
TARGET = 1.7


def two_ranks(transport: str) -> tuple[str, ...]:
    return tuple(f"mpirun --allow-run-as-root -n 2 {TRANSPORTS[transport]}".split())


def sharing_seconds(hone: Hone, transport: str) -> float:
    command = [*two_ranks(transport), str(hone.binary.with_name("time_team")), str(GRADIENT_VALUES)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def run(options: Options) -> list[Table]:
    if not options.wants(NAME):
        return []

    def rate(hone: Hone, ranks: int) -> float:
        job = replace(WALKER, steps=WALKER.steps * ranks)
        return hone.train(job, "--threads", "1", preset=True).rate

    contenders: dict[str, Contender] = {"one": partial(rate, options.hone, 1)}
    for name in TRANSPORTS:
        contenders[name] = partial(rate, replace(options.hone, launcher=two_ranks(name)), 2)
    rates = take_turns(NAME, contenders, ROUNDS, options)
    computing = STEPS_PER_UPDATE / median(rates.of["one"])

    measured = Table([NAME, "Steps per second", "Ratio", "Target"])
    measured.rows.append(["One process", f"{median(rates.of['one']):,.0f}", "", ""])
    costs = Table(["µs per update", "Computing", "Sharing", "Waiting"])
    for name in TRANSPORTS:
        # The best round would hide the time that one rank waits for the other.
        ratio = median(two / one for two, one in zip(rates.of[name], rates.of["one"], strict=True))
        verdict = measured.judge(f"{TARGET}", ratio >= TARGET)
        speed = f"{median(rates.of[name]):,.0f}"
        measured.rows.append([f"Two ranks: {name}", speed, f"{ratio:.2f}", verdict])
        sharing = sharing_seconds(options.hone, name)
        parts = computing, sharing, max(0, computing * (2 / ratio - 1) - sharing)
        costs.rows.append([name, *(f"{seconds * 1e6:,.0f}" for seconds in parts)])
    return [measured, costs]
