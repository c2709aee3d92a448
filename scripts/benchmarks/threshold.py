"""Training time until an evaluation first reaches a task's threshold, on all cores.

Hone has its preset, and Stable-Baselines3 the settings of RL Baselines3 Zoo. Both evaluate at the
first end of a round past each interval, and evaluation is not timed.
"""

import json
import math
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.common import Hone, Job, Options, Table
from benchmarks.training import SB3, ZOO_DQN, ZOO_LANDER

EPISODES = 10
SEEDS = (1, 2, 3)
CHART = Path("bench/threshold.png")

# Seconds of training, and the mean return then.
Curve = list[tuple[float, float]]

ZOO_PPO = {
    "n_envs": 8,
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 20,
    "gamma": 0.98,
    "gae_lambda": 0.8,
    "learning_rate": "lin_0.001",
    "clip_range": "lin_0.2",
}
ZOO_DDPG = {
    "gamma": 0.98,
    "buffer_size": 200_000,
    "learning_starts": 10_000,
    "noise_std": 0.1,
    "learning_rate": 0.001,
    "net_arch": [400, 300],
}


@dataclass(frozen=True)
class Race:
    name: str
    peer: Job
    threshold: float
    interval: int


RACES = [
    Race("PPO, CartPole", Job("ppo", "CartPole-v1", 100_000, ZOO_PPO), 475, 2000),
    Race("DQN, CartPole", Job("dqn", "CartPole-v1", 50_000, ZOO_DQN), 475, 1000),
    Race("DDPG, Pendulum", Job("ddpg", "Pendulum-v1", 20_000, ZOO_DDPG), -200, 500),
    Race("SAC, Pendulum", Job("sac", "Pendulum-v1", 20_000, {"learning_rate": 0.001}), -200, 500),
    Race("PPO, lander", Job("ppo", "LunarLander-v3", 1_000_000, ZOO_LANDER), 200, 32_768),
]


def hone_curve(hone: Hone, race: Race, seed: int) -> Curve:
    flags = ["--set", f"eval_every={race.interval}", "--set", f"eval_episodes={EPISODES}"]
    with tempfile.TemporaryDirectory() as folder:
        hone.json(
            "train", race.peer.agent, race.peer.env, "--seed", str(seed), "--out", folder, *flags
        )
        lines = Path(folder, "metrics.jsonl").read_text(encoding="utf-8").splitlines()
    curve = []
    for point in map(json.loads, lines):
        if "eval/mean_reward" in point:
            curve.append((point["time/time_elapsed"], point["eval/mean_reward"]))
            if curve[-1][1] >= race.threshold:
                break
    return curve


def peer_curve(race: Race, seed: int) -> Curve:
    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    model = peers.make_model("stable_baselines3", race.peer, torch.nn.ReLU, seed)
    envs = make_vec_env(race.peer.env, EPISODES)
    curve: Curve = []

    class Judge(BaseCallback):
        def _on_training_start(self) -> None:
            self.judged = 0
            self.start = time.perf_counter()

        def _on_rollout_start(self) -> None:
            if model.num_timesteps // race.interval > self.judged:
                self.judged = model.num_timesteps // race.interval
                seconds = time.perf_counter() - self.start
                envs.seed(1000 * seed)  # the same episodes each time, as in Hone
                curve.append((seconds, float(evaluate_policy(model, envs, EPISODES)[0])))
                self.start = time.perf_counter() - seconds

        _on_training_end = _on_rollout_start

        def _on_step(self) -> bool:
            return not curve or curve[-1][1] < race.threshold

    model.learn(race.peer.steps, Judge())
    return curve


def draw(results: list[tuple[Race, dict[str, list[Curve]]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 6.4), layout="constrained")
    axes: list[Any] = list(figure.subplots(2, 3).flat)
    for plot, (race, sides) in zip(axes, results, strict=False):
        for (side, curves), color in zip(sides.items(), ("#0072b2", "#d55e00"), strict=True):
            for seed, curve in zip(SEEDS, curves, strict=True):
                label = side if seed == SEEDS[0] else None
                plot.semilogx(
                    *zip(*curve, strict=True), "-o", color=color, label=label, markevery=[-1]
                )
        plot.axhline(race.threshold, color="grey", linestyle=":", label="Threshold")
        plot.set(title=race.name, xlabel="Seconds of training", ylabel="Return in evaluation")
    for plot in axes[len(results) :]:
        plot.axis("off")
    axes[-1].legend(
        *axes[0].get_legend_handles_labels(),
        loc="center",
        frameon=False,
        title="A line for each seed",
    )
    CHART.parent.mkdir(exist_ok=True)
    figure.savefig(CHART, dpi=110)
    print(f"Wrote {CHART}", file=sys.stderr)


def run(options: Options) -> list[Table]:
    table = Table(["Seconds, seeds 1 to 3", "Threshold", "Hone", SB3, "Ratio of medians", "Target"])
    results = []
    ratios = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for race in (race for race in RACES if options.wants(race.name)):
            sides: dict[str, list[Curve]] = {"Hone": [], SB3: []}
            for seed in SEEDS:
                sides["Hone"].append(hone_curve(options.hone, race, seed))
                sides[SB3].append(process.submit(peer_curve, race, seed).result())
                print(
                    race.name, seed, *(curves[-1][-1] for curves in sides.values()), file=sys.stderr
                )
            # A run that never gets there counts as endless for Hone, and for the peer its budget.
            ours = [c[-1][0] if c[-1][1] >= race.threshold else math.inf for c in sides["Hone"]]
            theirs = [curve[-1][0] for curve in sides[SB3]]
            ratios.append(statistics.median(theirs) / statistics.median(ours))
            cells = [
                ", ".join(
                    f"{'' if c[-1][1] >= race.threshold else 'over '}{c[-1][0]:.3g}" for c in curves
                )
                for curves in sides.values()
            ]
            verdict = table.judge("5", ratios[-1] >= 5)
            table.rows.append(
                [race.name, f"{race.threshold:g}", *cells, f"{ratios[-1]:.1f}", verdict]
            )
            results.append((race, sides))
    if results:
        draw(results)
        mean = math.prod(ratios) ** (1 / len(ratios))
        table.rows.append(
            ["Geometric mean", "", "", "", f"{mean:.1f}", table.judge("20", mean >= 20)]
        )
    return [table]
