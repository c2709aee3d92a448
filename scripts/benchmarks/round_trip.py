"""Policies that were trained here, exported, and run by ONNX Runtime in Gymnasium itself."""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.common import Hone, Options, Table, core_count

EPISODES = 300
ALLOWANCE = 15
ROWS = [("ppo", "LunarLander-v3"), ("sac", "BipedalWalker-v3")]


def score_in_gymnasium(model: Path, task: str) -> float:
    import gymnasium
    import onnxruntime

    one_thread = onnxruntime.SessionOptions()
    one_thread.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, one_thread)
    total = 0.0
    for episode in range(EPISODES):
        env = gymnasium.make(task)  # anew, since a used walker differs from a new one
        obs, ended = env.reset(seed=episode)[0], False
        while not ended:
            action = session.run(["action"], {"obs": obs[None]})[0][0]
            obs, reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            ended = terminated or truncated
    return total / EPISODES


def both_scores(hone: Hone, agent: str, task: str, seed: int) -> tuple[float, float]:
    """The run is kept where `hone bench box2d` has it, so that either can use the other's."""
    run = Path("bench/box2d", task, agent, f"seed{seed}")
    if (run / "config.json").exists():
        hone.json("resume", str(run), "--threads", "1")
    else:
        hone.json("train", agent, task, "--seed", str(seed), "--out", str(run), "--threads", "1")
    here = hone.json("eval", str(run), "--episodes", str(EPISODES), "--threads", "1")[0]["mean"]
    hone.json("export", str(run), "-o", str(run / "policy.onnx"))
    there = score_in_gymnasium(run / "policy.onnx", task)
    print(f"{task}, seed {seed}: {here:.1f} here and {there:.1f} there", file=sys.stderr)
    return here, there


def run(options: Options) -> list[Table]:
    table = Table(["Task", "Agent", "Here", "In Gymnasium", "Median difference", "Target"])
    with ProcessPoolExecutor(core_count()) as pool:
        pending = {
            (agent, task): pool.map(partial(both_scores, options.hone, agent, task), (1, 2, 3))
            for agent, task in ROWS
            if options.wants(task)
        }
        for (agent, task), results in pending.items():
            pairs = list(results)
            gap = statistics.median(there - here for here, there in pairs)
            sides = [
                ", ".join(f"{score:.1f}" for score in side) for side in zip(*pairs, strict=True)
            ]
            verdict = table.judge(f"within {ALLOWANCE}", abs(gap) <= ALLOWANCE)
            table.rows.append([task, agent, *sides, f"{gap:+.1f}", verdict])
    return [table]
