"""Training time with equal settings and one thread each."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import arithmetic, peers
from benchmarks.common import Contender, Job, Options, Table, in_peer_process, take_turns

SB3 = "Stable-Baselines3"
RLTOOLS = "RLtools"
SBX = "SBX"

# The settings of RL Baselines3 Zoo.
ZOO_LANDER = {
    "n_envs": 16,
    "n_steps": 1024,
    "n_epochs": 4,
    "gamma": 0.999,
    "gae_lambda": 0.98,
    "ent_coef": 0.01,
}
ZOO_DQN = {
    "learning_rate": 0.0023,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
    "net_arch": [256, 256],
}
SMALL = {"net_arch": [64, 64], "activation": "relu", "learning_rate": 0.001}
PENDULUM_PPO = {"n_envs": 4, "n_steps": 1024, "batch_size": 256, "n_epochs": 2, "gamma": 0.9}
PENDULUM_SAC = {"batch_size": 100, "ent_coef_init": 0.5}
# The defaults of Stable-Baselines3, spelt out where SBX has others.
DDPG = {"net_arch": [400, 300], "learning_rate": 0.001}


@dataclass(frozen=True)
class Row:
    name: str
    job: Job
    # The ratio to reach against each peer, where there is one.
    targets: dict[str, float | None]


OVER_RLTOOLS = 2 if "avx512f" in Path("/proc/cpuinfo").read_text() else 1.6

ROWS = [
    Row("PPO, CartPole, defaults", Job("ppo", "CartPole-v1", 8192), {SB3: 40}),
    Row("PPO, lander, Zoo", Job("ppo", "LunarLander-v3", 32_768, ZOO_LANDER), {SB3: 10}),
    Row(
        "PPO, Pendulum",
        Job("ppo", "Pendulum-v1", 299_008, SMALL | PENDULUM_PPO),
        {RLTOOLS: OVER_RLTOOLS},
    ),
    Row(
        "SAC, Pendulum",
        Job("sac", "Pendulum-v1", 10_000, SMALL | PENDULUM_SAC),
        {RLTOOLS: OVER_RLTOOLS},
    ),
    Row(
        "SAC, Pendulum, short",
        Job("sac", "Pendulum-v1", 1500, SMALL | PENDULUM_SAC),
        {SB3: 15, SBX: None},
    ),
    Row("DQN, CartPole, Zoo", Job("dqn", "CartPole-v1", 10_240, ZOO_DQN), {SB3: 3.5, SBX: None}),
    Row("DDPG, Pendulum, defaults", Job("ddpg", "Pendulum-v1", 600, DDPG), {SB3: 1.7, SBX: None}),
]


def contenders_of(row: Row, options: Options, stack: ExitStack) -> dict[str, Contender]:
    def hone(backend: str) -> float:
        return options.hone.train(row.job, "--backend", backend, "--threads", "1").rate

    found: dict[str, Contender] = {
        "fused": partial(hone, "fused"),
        "peak": in_peer_process(stack, partial(arithmetic.peak, 1)),
    }
    if RLTOOLS in row.targets:
        # It gets whichever BLAS serves it better.
        with_each_blas = [
            in_peer_process(
                stack, partial(peers.rltools, row.job, "openblas"), 1, RL_TOOLS_DISABLE_MKL="1"
            ),
            in_peer_process(stack, partial(peers.rltools, row.job, "mkl")),
        ]
        found[RLTOOLS] = lambda: max(measure() for measure in with_each_blas)
    else:
        found["torch"] = partial(hone, "torch")
    for peer, measure in ((SB3, peers.stable_baselines3), (SBX, peers.sbx)):
        if peer in row.targets:
            found[peer] = in_peer_process(stack, partial(measure, row.job))
    return found


def run(options: Options) -> list[Table]:
    speeds = Table(
        ["Steps per second", "Hone, fused", "Hone, torch", SB3, RLTOOLS, SBX, "Share of the peak"]
    )
    ratios = Table(["Times as fast", "as", "Hone, fused", "Hone, torch", "Target for fused"])
    for row in filter(lambda row: options.wants(row.name), ROWS):
        # The margin against RLtools is narrow. Elsewhere it is wide, and a round is slow.
        rounds = 7 if RLTOOLS in row.targets else 3
        with ExitStack() as stack:
            rates = take_turns(row.name, contenders_of(row, options, stack), rounds, options)
        share = rates.ratio("fused", "peak") * arithmetic.flops_per_step(row.job)
        speeds.rows.append(
            [
                row.name,
                *map(rates.best, ("fused", "torch", SB3, RLTOOLS, SBX)),
                f"{share:.0%} of {rates.highest('peak') / 1e9:.0f}",
            ]
        )
        for peer, target in row.targets.items():
            fused = rates.ratio("fused", peer)
            torch = f"{rates.ratio('torch', peer):.2f}" if "torch" in rates.of else ""
            verdict = ratios.judge(str(target), fused >= target) if target else ""
            ratios.rows.append([row.name, peer, f"{fused:.2f}", torch, verdict])
    return [speeds, ratios]
