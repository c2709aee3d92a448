"""Eight Gymnasium environments under random actions: through Hone's bridge, and in Python alone."""

import os
import sys
import time
from functools import partial

from benchmarks.common import Options, Table, peer_process, take_turns

ENVS = 8
TARGET = 0.8
TASKS = ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "LunarLander-v3", "HalfCheetah-v5"]


def sync_vector_env(task: str) -> float:
    """Its actions are drawn beforehand, and the steps that only reset count too."""
    import gymnasium

    envs = gymnasium.make_vec(task, ENVS, vectorization_mode="sync")
    envs.reset(seed=1)
    actions = [envs.action_space.sample() for _ in range(1000)]
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 0.5:
        envs.step(actions[steps % len(actions)])
        steps += 1
    return steps * ENVS / (time.perf_counter() - start)


def run(options: Options) -> list[Table]:
    os.environ.setdefault("HONE_PYTHON", sys.executable)
    table = Table(["Steps per second", "The bridge", "SyncVectorEnv", "Ratio", "Target"])

    def bridge(task: str) -> float:
        flags = ["--batch", str(ENVS), "--steps", "2"]
        return float(
            options.hone.json("check", f"gym:{task}", *flags)[0]["steps_per_second_with_resets"]
        )

    with peer_process() as process:

        def peer(task: str) -> float:
            return process.submit(sync_vector_env, task).result()

        for task in filter(options.wants, TASKS):
            contenders = {"ours": partial(bridge, task), "peer": partial(peer, task)}
            rates = take_turns(task, contenders, 5, options)
            ratio = rates.ratio("ours", "peer")
            verdict = table.judge(str(TARGET), ratio >= TARGET)
            table.rows.append(
                [task, rates.best("ours"), rates.best("peer"), f"{ratio:.2f}", verdict]
            )
    return [table]
