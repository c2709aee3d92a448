"""What each preset's final policy scores on 100 new episodes, over seeds that tuning never used."""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks.common import SEEDS, Hone, Options, Table, core_count

TARGETS: dict[str, float] = {"CartPole-v1": 475, "Pendulum-v1": -200, "FrozenLake-v1": 0.7}
PPO_TARGETS: dict[str, float] = {"CartPole-v1": 495, "Pendulum-v1": -175, "LunarLander-v3": 236}


def train(hone: Hone, agent: str, env: str, seed: int, changes: tuple[str, ...] = ()) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--seed", str(seed), "--threads", "1", "--set", "eval_every=0", "--out", folder]
        flags += [word for change in changes for word in ("--set", change)]
        return hone.json("train", agent, env, *flags)[0]


def figure(score: float) -> str:
    return f"{score:.2f}" if abs(score) < 2 else f"{score:.0f}"


def targets_of(agent: str) -> dict[str, float]:
    """Presets for other tasks are held to the suites of `hone bench`."""
    return TARGETS | PPO_TARGETS if agent == "ppo" else TARGETS


def run(options: Options) -> list[Table]:
    table = Table(["Task", "Agent", "Steps", "Seeds 1 to 5", "Median", "Target"])
    pairs = [
        (env["name"], agent)
        for env in options.hone.json("list")[0]["envs"]
        for agent in env["presets"]
        if env["name"] in targets_of(agent) and options.wants(f"{agent} {env['name']}")
    ]
    with ThreadPoolExecutor(core_count()) as pool:
        rows = [pool.map(partial(train, options.hone, agent, env), SEEDS) for env, agent in pairs]
        for (env, agent), results in zip(pairs, map(list, rows), strict=True):
            scores = [result["eval"]["mean"] for result in results]
            median = statistics.median(scores)
            target = targets_of(agent)[env]
            verdict = table.judge(str(target), median >= target)
            steps = f"{results[0]['steps']:,}"
            table.rows.append(
                [env, agent, steps, ", ".join(map(figure, scores)), figure(median), verdict]
            )
            print(*table.rows[-1], file=sys.stderr)
    return [table]
