"""What a second MPI rank gains, what sharing an update costs, and an estimate for more ranks."""

import math
import subprocess
from dataclasses import replace
from functools import partial
from statistics import NormalDist, median

from benchmarks.common import Contender, Hone, Job, Options, Table, take_turns

NAME = "PPO, walker"
TRANSPORTS = {
    "Shared memory": "--mca pml ob1 --mca btl self,vader",
    "TCP on loopback": "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo",
}
# The preset's own sizes, which the estimate needs.
SIZES = {"n_envs": 8, "n_steps": 512, "batch_size": 256, "n_epochs": 8, "net_arch": [64, 64]}
STEPS_PER_UPDATE = 256 / 8
GRADIENT_VALUES = 11_849
WALKER = Job("ppo", "BipedalWalker-v3", 65_536, SIZES | {"eval_every": 0, "final_eval_episodes": 1})
ROUNDS = 7
TARGET = 1.7
# Assumed for 10 Gb/s Ethernet: two messages' latency, and the gradient's time on the wire.
WIRE_SECONDS = 2 * 25e-6 + GRADIENT_VALUES * 32 / 10e9


def two_ranks(transport: str) -> tuple[str, ...]:
    return tuple(f"mpirun --allow-run-as-root -n 2 {TRANSPORTS[transport]}".split())


def sharing_seconds(hone: Hone, transport: str) -> float:
    command = [*two_ranks(transport), str(hone.binary.with_name("time_team")), str(GRADIENT_VALUES)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def slowest_of(ranks: int) -> float:
    """The expected largest of that many standard normal values (Blom 1958)."""
    return NormalDist().inv_cdf((ranks - 0.375) / (ranks + 0.25))


def speedup(ranks: int, computing: float, sharing: float, waiting: float) -> float:
    """Times are per update, the last two as measured on two ranks."""
    delay = sharing * math.log2(ranks) + waiting * slowest_of(ranks) / slowest_of(2)
    return ranks * computing / (computing + delay)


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
    models = {}
    for name in TRANSPORTS:
        # The best round would hide the waiting that the estimate is about.
        ratio = median(two / one for two, one in zip(rates.of[name], rates.of["one"], strict=True))
        verdict = measured.judge(f"{TARGET}", ratio >= TARGET)
        speed = f"{median(rates.of[name]):,.0f}"
        measured.rows.append([f"Two ranks: {name}", speed, f"{ratio:.2f}", verdict])
        sharing = sharing_seconds(options.hone, name)
        models[name] = computing, sharing, max(0, computing * (2 / ratio - 1) - sharing)
        costs.rows.append([name, *(f"{seconds * 1e6:,.0f}" for seconds in models[name])])
    _, sharing, waiting = models["TCP on loopback"]
    models["10 Gb/s Ethernet"] = computing, sharing + WIRE_SECONDS, waiting

    counts = [4, 8, 16, 32, 64]
    estimate = Table(["Estimated times as fast, by ranks", *map(str, counts)])
    for name, model in models.items():
        estimate.rows.append([name, *(f"{speedup(ranks, *model):.1f}" for ranks in counts)])
    return [measured, costs, estimate]
