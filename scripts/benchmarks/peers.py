"""Training speed of the peers, in steps per second. Each runs in a process of its own."""

import functools
import importlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.common import Job


def falling_from(first: float) -> Callable[[float], float]:
    return lambda share_left: first * share_left


def make_envs(job: Job, settings: dict[str, Any], seed: int) -> Any:
    """Takes the settings that it uses out of `settings`."""
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack

    from benchmarks.catch import Catch

    count = settings.pop("n_envs", 1)
    if job.env != "Catch-v0":
        return make_vec_env(job.env, count, seed=seed)
    task = functools.partial(Catch, settings.pop("env.rows"), settings.pop("env.columns"))
    return VecFrameStack(make_vec_env(task, count, seed=seed), settings.pop("frame_stack"))


def make_model(package: str, job: Job, activation: Any, seed: int = 1, device: str = "cpu") -> Any:
    import numpy as np
    from stable_baselines3.common.noise import NormalActionNoise

    settings = dict(job.settings)
    for name, value in job.settings.items():
        if str(value).startswith("lin_"):  # as the Zoo writes a linear schedule
            settings[name] = falling_from(float(value.removeprefix("lin_")))
    envs = make_envs(job, settings, seed)
    if "noise_std" in settings:
        zeros = np.zeros(envs.action_space.shape)
        settings["action_noise"] = NormalActionNoise(zeros, zeros + settings.pop("noise_std"))
    policy: dict[str, Any] = {
        name: settings.pop(name)
        for name in ("net_arch", "layer_norm", "share_features_extractor")
        if name in settings
    }
    if settings.pop("activation", None) == "relu":
        policy["activation_fn"] = activation
    if "ent_coef_init" in settings:
        settings["ent_coef"] = f"auto_{settings.pop('ent_coef_init')}"
    algorithm, kind = job.agent.upper(), "MlpPolicy"
    if "features_dim" in settings:
        kind = "CnnPolicy"
        policy["features_extractor_kwargs"] = {"features_dim": settings.pop("features_dim")}
        if package == "sbx" and job.agent == "dqn":  # it takes that width from net_arch
            policy["net_arch"] = [policy.pop("features_extractor_kwargs")["features_dim"]]
    if settings.pop("recurrent", None) == "lstm":
        package, algorithm, kind = "sb3_contrib", "RecurrentPPO", "MlpLstmPolicy"
        policy["lstm_hidden_size"] = settings.pop("recurrent_size")
    return getattr(importlib.import_module(package), algorithm)(
        kind, envs, seed=seed, device=device, policy_kwargs=policy, **settings
    )


def time_learning(model: Any, steps: int) -> float:
    before = model.num_timesteps
    start = time.perf_counter()
    model.learn(steps, reset_num_timesteps=before == 0)
    return (model.num_timesteps - before) / (time.perf_counter() - start)


def stable_baselines3(job: Job, threads: int = 1) -> float:
    """A recurrent policy is sb3-contrib's."""
    import torch

    torch.set_num_threads(threads)
    return time_learning(make_model("stable_baselines3", job, torch.nn.ReLU), job.steps)


def sbx(job: Job, threads: int = 1) -> float:
    # XLA sizes its thread pools by the cores that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    import flax.linen

    model = make_model("sbx", job, flax.linen.relu)
    # A short run first, so that compiling is not timed. The timed one then has its own warm-up.
    model.learn(
        1 if job.agent == "ppo" else model.learning_starts + 3 * model.train_freq.frequency + 10
    )
    model.num_timesteps = 0
    return time_learning(model, job.steps)


@functools.cache
def rltools_module(agent: str, blas: str, parameters: tuple[tuple[str, Any], ...]) -> Any:
    import rltools

    module = getattr(rltools, agent.upper())(
        {"path": str(Path(__file__).parent / "rltools_pendulum"), "action_dim": 1},
        interface_name=f"hone_{blas}",
        enable_evaluation=False,
        force_blas=True,
        **dict(parameters),
    )
    # Without a tuned BLAS it is several times slower, and beating that would mean nothing.
    if f"lib{blas}" not in Path("/proc/self/maps").read_text():
        raise RuntimeError(f"RLtools has not loaded {blas}")
    return module


def rltools(job: Job, blas: str) -> float:
    settings = job.settings
    parameters = {"OPTIMIZER_ALPHA": settings["learning_rate"]}
    if job.agent == "ppo":
        parameters |= {
            "TOTAL_STEP_LIMIT": job.steps,
            "N_ENVIRONMENTS": settings["n_envs"],
            "ON_POLICY_RUNNER_STEPS_PER_ENV": settings["n_steps"],
            "BATCH_SIZE": settings["batch_size"],
            "N_EPOCHS": settings["n_epochs"],
            "GAMMA": settings["gamma"],
            "ACTION_ENTROPY_COEFFICIENT": 0.0,
            "INITIAL_ACTION_STD": 1.0,
        }
    else:
        parameters |= {
            "STEP_LIMIT": job.steps,
            "ACTOR_BATCH_SIZE": settings["batch_size"],
            "CRITIC_BATCH_SIZE": settings["batch_size"],
            "ALPHA": settings["ent_coef_init"],
        }
    for network in ("ACTOR", "CRITIC"):
        parameters[f"{network}_HIDDEN_DIM"] = settings["net_arch"][0]
        parameters[f"{network}_NUM_LAYERS"] = len(settings["net_arch"]) + 1
    state = rltools_module(job.agent, blas, tuple(parameters.items())).State(1)
    start = time.perf_counter()
    while not state.step():
        pass
    return job.steps / (time.perf_counter() - start)
