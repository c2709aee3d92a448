"""Presets on tasks that no suite covers, and beside them the same preset without its option."""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.common import SEEDS, Hone, Options, Table, core_count


@dataclass(frozen=True)
class Row:
    name: str
    agent: str
    env: str
    # The median to reach. A control has none.
    target: float | None = None
    changes: tuple[str, ...] = ()


DEEP = "env.size=16"
EPSILON_GREEDY = (DEEP, "n_heads=1", "exploration_initial_eps=1", "exploration_final_eps=0.05")
ROWS = [
    Row("Bootstrapped DQN", "dqn", "DeepSea-v0", 0.9, (DEEP,)),
    Row("ε-greedy DQN", "dqn", "DeepSea-v0", changes=EPSILON_GREEDY),
    Row("PPO with RND", "ppo", "DeepSea-v0", 0.9, (DEEP,)),
    Row("Plain PPO", "ppo", "DeepSea-v0", changes=(DEEP, "rnd=false")),
    Row("PPO with an LSTM", "ppo", "Memory-v0", 0.9),
    Row("PPO with a GRU", "ppo", "Memory-v0", 0.9, ("recurrent=gru",)),
    Row("Plain PPO", "ppo", "Memory-v0", changes=("recurrent=none",)),
    Row("DQN with an LSTM", "dqn", "Memory-v0", 0.9),
    Row("Plain DQN", "dqn", "Memory-v0", changes=("recurrent=none",)),
    Row("SAC with a GRU", "sac", "PendulumNoVel-v1", -250),
    Row("Plain SAC", "sac", "PendulumNoVel-v1", changes=("recurrent=none",)),
    Row("Plain PPO", "ppo", "CartPoleNoVel-v1", changes=("recurrent=none",)),
    Row("Convolutional DQN", "dqn", "Catch-v0", 0.9),
    Row("DQN", "dqn", "FrozenLake-v1", 0.7),
    Row("Double DQN", "ddqn", "FrozenLake-v1", 0.7),
    Row("Q-table", "qtable", "FrozenLake-v1", 0.7),
    Row("PPO", "ppo", "FrozenLake-v1", 0.7),
]


def train(hone: Hone, row: Row, seed: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--seed", str(seed), "--threads", "1", "--set", "eval_every=0", "--out", folder]
        flags += [word for change in row.changes for word in ("--set", change)]
        return hone.json("train", row.agent, row.env, *flags)[0]


def figure(score: float) -> str:
    return f"{score:.2f}" if abs(score) < 2 else f"{score:.0f}"


def run(options: Options) -> list[Table]:
    table = Table(["Task", "Agent", "Steps", "Seeds 1 to 5", "Median", "Target"])
    rows = [row for row in ROWS if options.wants(f"{row.name} {row.env}")]
    with ThreadPoolExecutor(core_count()) as pool:
        runs = [pool.map(partial(train, options.hone, row), SEEDS) for row in rows]
        for row, results in zip(rows, map(list, runs), strict=True):
            scores = [result["eval"]["mean"] for result in results]
            median = statistics.median(scores)
            met = row.target is None or median >= row.target
            figures = [f"{results[0]['steps']:,}", ", ".join(map(figure, scores)), figure(median)]
            table.rows.append(
                [row.env, row.name, *figures, table.judge(str(row.target or ""), met)]
            )
            print(*table.rows[-1], file=sys.stderr)
    return [table]
