"""What ten times the steps, environments, buffer or log cost in time and memory."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import Hone, Job, Options, Table

# Seconds, and peak megabytes.
Cost = tuple[float, float]
SLACK = 1.3


def training(hone: Hone, job: Job, preset: bool = False) -> Cost:
    outcome = hone.train(job, "--threads", "1", preset=preset)
    return outcome.seconds, outcome.peak_megabytes


def plotting(hone: Hone, lines: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text('{"agent": "ppo", "env": "CartPole-v1"}')
        with Path(folder, "metrics.jsonl").open("w") as log:
            for step in range(1, lines + 1):
                point = {"step": step, "time/time_elapsed": step, "rollout/ep_rew_mean": step % 97}
                print(json.dumps(point), file=log)
        start = time.perf_counter()
        _, peak = hone.json("plot", folder, "-o", f"{folder}/curve.png")
        return time.perf_counter() - start, peak


def run(options: Options) -> list[Table]:
    hone = options.hone

    def replay(size: int) -> Job:
        settings = {"buffer_size": size, "n_envs": 16, "prioritized_replay": True}
        return Job("dqn", "CartPole-v1", size, settings)

    # What each measures at a scale of 1 and of 10, and how far its memory may grow.
    cases: dict[str, tuple[Callable[[int], Cost], float]] = {
        "Steps of PPO's CartPole preset": (
            lambda scale: training(hone, Job("ppo", "CartPole-v1", 100_000 * scale), True),
            1.05,
        ),
        "Steps of DQN's lander preset": (
            lambda scale: training(hone, Job("dqn", "LunarLander-v3", 100_000 * scale), True),
            1.05,
        ),
        "Environments of PPO on the lander, from 100": (
            lambda scale: training(
                hone,
                Job(
                    "ppo", "LunarLander-v3", 25_600 * scale, {"n_envs": 100 * scale, "n_steps": 64}
                ),
            ),
            10,
        ),
        "Prioritised replay, filled, from 500,000": (
            lambda scale: training(hone, replay(500_000 * scale)),
            10,
        ),
        "Lines of a log to plot, from 200,000": (lambda scale: plotting(hone, 200_000 * scale), 10),
    }
    table = Table(["Ten times the", "Seconds", "Ratio", "Peak MB", "Ratio"])
    for name, (measure, most_memory) in cases.items():
        if options.wants(name):
            (seconds, memory), (more_seconds, more_memory) = measure(1), measure(10)
            slower, larger = more_seconds / seconds, more_memory / memory
            table.rows.append(
                [
                    name,
                    f"{seconds:.1f} to {more_seconds:.1f}",
                    table.judge(f"{slower:.1f}", slower <= 10 * SLACK),
                    f"{memory:.0f} to {more_memory:.0f}",
                    table.judge(f"{larger:.2f}", larger <= most_memory),
                ]
            )
    return [table]
