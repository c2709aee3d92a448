"""Trains one peer on one row until it is stopped. Usage: PEER ROW DEVICE LOG

It logs steps and seconds as Hone does in metrics.jsonl.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.common import Job
from benchmarks.peers import make_model
from benchmarks.training import SB3, SBX
from gpu_check.rows import ENDLESS_STEPS, REJAX, ROWS
from gpu_check.timing import SECONDS, STEP

Report = Callable[[int], None]
REPORT_SECONDS = 0.1


def learn(model: Any, report: Report) -> None:
    from stable_baselines3.common.callbacks import BaseCallback

    class Reporter(BaseCallback):
        def _on_rollout_start(self) -> None:
            report(model.num_timesteps)

        def _on_step(self) -> bool:
            return True

    model.learn(ENDLESS_STEPS, Reporter())


def stable_baselines3(job: Job, device: str, report: Report) -> None:
    import torch

    if device == "cpu":  # as on Hone's torch backend, since small networks lose time on several
        torch.set_num_threads(1)
    model = make_model("stable_baselines3", job, torch.nn.ReLU, device=device)
    if model.device.type != device:  # it falls back on the CPU without a word
        raise RuntimeError(f"Stable-Baselines3 runs on {model.device}, not on {device}")
    learn(model, report)


def require_jax_on(device: str) -> None:
    import jax

    backend = jax.default_backend()
    if backend != ("gpu" if device == "cuda" else "cpu"):
        raise RuntimeError(f"JAX {jax.__version__} runs on {backend}, not on {device}")


def sbx(job: Job, device: str, report: Report) -> None:
    import flax.linen

    require_jax_on(device)
    learn(make_model("sbx", job, flax.linen.relu), report)


def rejax(job: Job, device: str, report: Report) -> None:
    """PPO's own training loop, without the evaluation that `train` ends with."""
    import jax
    from rejax import PPO

    require_jax_on(device)
    settings = job.settings
    rollout_steps = settings["n_envs"] * settings["n_steps"]
    ppo = PPO.create(
        env=job.env,
        num_envs=settings["n_envs"],
        num_steps=settings["n_steps"],
        num_epochs=settings["n_epochs"],
        num_minibatches=rollout_steps // settings["batch_size"],
        # The defaults of Hone and Stable-Baselines3, where rejax has others.
        ent_coef=0.0,
        max_grad_norm=0.5,
        agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
    )

    def iterate(state: Any, count: int) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, last: ppo.train_iteration(last), state)

    state = jax.jit(ppo.init_state)(jax.random.PRNGKey(1))
    train = jax.jit(iterate)
    steps, count = 0, 1
    while True:
        start = time.perf_counter()
        state = jax.block_until_ready(train(state, count))
        steps += count * rollout_steps
        report(steps)
        # Calls grow long, so that returning to Python costs it nothing.
        if time.perf_counter() - start < 2 * REPORT_SECONDS:
            count *= 2


def main(peer: str, row_name: str, device: str, log: str) -> None:
    job = next(row for row in ROWS if row.name == row_name).job_on(device)
    last = -math.inf
    with Path(log).open("w", buffering=1) as points:

        def report(steps: int) -> None:
            nonlocal last
            if (now := time.perf_counter()) >= last + REPORT_SECONDS:
                last = now
                print(json.dumps({STEP: steps, SECONDS: now}), file=points)

        {SB3: stable_baselines3, SBX: sbx, REJAX: rejax}[peer](job, device, report)


if __name__ == "__main__":
    main(*sys.argv[1:])
