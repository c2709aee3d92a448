"""Training time with wide networks, large batches, further layers and pixels."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from benchmarks import arithmetic, peers
from benchmarks.common import Job, Options, Rates, Table, in_peer_process, take_turns
from benchmarks.training import SB3, SBX

CONTRIB = "sb3-contrib"
PEERS = {SB3: peers.stable_baselines3, CONTRIB: peers.stable_baselines3, SBX: peers.sbx}
ROUNDS = 3

SAC = Job("sac", "Pendulum-v1", 600)
SMALL_SAC = Job("sac", "Pendulum-v1", 1100, {"net_arch": [64, 64]})
MANY = Job(
    "ppo",
    "CartPole-v1",
    262_144,
    {"n_envs": 4096, "n_steps": 32, "batch_size": 32_768, "n_epochs": 4},
)
SEQUENCES = Job("ppo", "CartPole-v1", 4096, {"n_envs": 8, "n_steps": 128, "batch_size": 256})
PIXELS = {"env.rows": 84, "env.columns": 84, "frame_stack": 4}
# Both are the CnnPolicy of Stable-Baselines3.
CNN = PIXELS | {"features_dim": 512, "net_arch": []}
PIXEL_DQN = Job("dqn", "Catch-v0", 600, CNN | {"buffer_size": 10_000})
PIXEL_PPO = Job(
    "ppo",
    "Catch-v0",
    1024,
    CNN
    | {"n_envs": 8, "n_steps": 64, "batch_size": 256, "n_epochs": 4}
    | {"share_features_extractor": True},
)


def changed(job: Job, **settings: object) -> Job:
    return replace(job, settings={**job.settings, **settings})


@dataclass(frozen=True)
class Case:
    name: str
    job: Job
    threads: int = 1
    peers: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name if self.threads == 1 else f"{self.name}, two threads"


@dataclass(frozen=True)
class Target:
    """The rate of one contender over that of another, or over the peak."""

    text: str
    ours: str
    theirs: str
    least: float = 0
    most: float = float("inf")


@dataclass(frozen=True)
class Group:
    """Cases that take turns, because they are compared with each other."""

    cases: list[Case]
    targets: list[Target] = field(default_factory=list)


def on_one_and_two(name: str, job: Job, *rivals: str) -> list[Case]:
    return [Case(name, job, threads, rivals) for threads in (1, 2)]


def against(peer: str, case: Case, least: float) -> Target:
    return Target(f"{case.label}, against {peer}", case.label, f"{case.label}: {peer}", least)


def scaling(one: Case, two: Case) -> Target:
    return Target(f"{one.name}, two threads against one", two.label, one.label, 1.7)


def slowdown(case: Case, plain: Case, most: float) -> Target:
    return Target(f"{case.name}, times as slow as without", plain.label, case.label, most=most)


def groups() -> list[Group]:
    sac = on_one_and_two("SAC, defaults", SAC, SB3, SBX)
    many = on_one_and_two("PPO, 4,096 environments", MANY, SB3, SBX)
    small_batches = Case("PPO, 4,096 environments, batch 512", changed(MANY, batch_size=512))
    plain_sac = Case("SAC, 64-64", SMALL_SAC)
    normed = Case("SAC, 64-64, `layer_norm`", changed(SMALL_SAC, layer_norm=True), peers=(SBX,))
    plain_ppo = Case("PPO, 8 × 128 steps", SEQUENCES)
    lstm, gru = (changed(SEQUENCES, recurrent=kind, recurrent_size=64) for kind in ("lstm", "gru"))
    recurrent = [Case("PPO, LSTM of 64", lstm, peers=(CONTRIB,)), Case("PPO, GRU of 64", gru)]
    pixel_ppo = on_one_and_two("PPO, pixels", PIXEL_PPO, SB3)
    pixel_dqn = on_one_and_two("DQN, pixels", PIXEL_DQN, SB3)
    return [
        Group(
            sac,
            [
                Target("SAC, defaults, share of the peak", sac[0].label, "", 0.75),
                scaling(*sac),
                against(SB3, sac[1], 5),
            ],
        ),
        Group(
            [*many, small_batches],
            [
                Target(f"{many[0].name}, against batch 512", many[0].label, small_batches.label, 1),
                scaling(*many),
            ],
        ),
        Group([plain_sac, normed], [slowdown(normed, plain_sac, 1.4)]),
        Group([plain_ppo, *recurrent], [slowdown(case, plain_ppo, 6) for case in recurrent]),
        Group(pixel_ppo, [against(SB3, case, 2) for case in pixel_ppo]),
        Group(pixel_dqn, [against(SB3, case, 1.8) for case in pixel_dqn]),
    ]


def race(group: Group, options: Options) -> Rates:
    def hone(case: Case) -> float:
        return options.hone.train(case.job, "--threads", str(case.threads)).rate

    with ExitStack() as stack:
        contenders: dict[str, Callable[[], float]] = {}
        for case in group.cases:
            contenders[case.label] = partial(hone, case)
            for peer in case.peers:
                measure = partial(PEERS[peer], case.job, case.threads)
                contenders[f"{case.label}: {peer}"] = in_peer_process(stack, measure, case.threads)
        for threads in {case.threads for case in group.cases}:
            peak = partial(arithmetic.peak, threads)
            contenders[f"peak {threads}"] = in_peer_process(stack, peak, threads)
        return take_turns(group.cases[0].name, contenders, ROUNDS, options)


def run(options: Options) -> list[Table]:
    speeds = Table(
        [
            "Steps per second",
            "Hone",
            "Fastest peer",
            "Its rate",
            "Ratio",
            "GFLOP/s",
            "Share of the peak",
        ]
    )
    targets = Table(["Ratio", "Measured", "Target"])
    for group in groups():
        if not any(options.wants(case.label) for case in group.cases):
            continue
        rates = race(group, options)
        shares = {}
        for case in group.cases:
            flops = round(rates.highest(case.label) * arithmetic.flops_per_step(case.job) / 1e9)
            peak = round(rates.highest(f"peak {case.threads}") / 1e9)
            shares[case.label] = flops / peak
            rival = [""] * 3
            if case.peers:
                key = max((f"{case.label}: {peer}" for peer in case.peers), key=rates.highest)
                rival = [key.split(": ")[1], rates.best(key), f"{rates.ratio(case.label, key):.2f}"]
            share = f"{flops / peak:.0%} of {peak}"
            speeds.rows.append([case.label, rates.best(case.label), *rival, str(flops), share])
        for target in group.targets:
            ratio = (
                rates.ratio(target.ours, target.theirs) if target.theirs else shares[target.ours]
            )
            bound = f"at least {target.least}" if target.least else f"at most {target.most}"
            verdict = targets.judge(bound, target.least <= ratio <= target.most)
            targets.rows.append([target.text, f"{ratio:.2f}", verdict])
    return [speeds, targets]
