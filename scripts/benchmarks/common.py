"""Running Hone, taking turns, and tables."""

import hashlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Those that tuning never uses.
SEEDS = range(1, 6)


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def hash_of_policy(run: Path) -> str:
    return hashlib.sha256((run / "policy.safetensors").read_bytes()).hexdigest()


@dataclass(frozen=True)
class Job:
    """A training run. Settings are over the defaults, and have Stable-Baselines3's names."""

    agent: str
    env: str
    steps: int
    settings: Mapping[str, Any] = field(default_factory=dict)

    def arguments(self, preset: bool = False) -> list[str]:
        """Those of the hone program."""
        settings = {} if preset else {"eval_every": 0, "final_eval_episodes": 1}
        arguments = ["train", self.agent, self.env, "--steps", str(self.steps), "--seed", "1"]
        arguments += [] if preset else ["--no-preset"]
        for key, value in {**settings, **self.settings}.items():
            arguments += [
                "--set",
                f"{key}={value if isinstance(value, str) else json.dumps(value)}",
            ]
        return arguments


@dataclass(frozen=True)
class Outcome:
    steps: int
    seconds: float
    peak_megabytes: float
    policy_hash: str

    @property
    def rate(self) -> float:
        return self.steps / self.seconds


@dataclass(frozen=True)
class Hone:
    binary: Path
    launcher: tuple[str, ...] = ()

    def json(self, *arguments: str) -> tuple[Any, float]:
        """The command's JSON, and its peak memory in megabytes."""
        with tempfile.TemporaryFile("w+") as errors:
            command = [*self.launcher, str(self.binary), *arguments, "--json"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
                assert process.stdout is not None
                output = process.stdout.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                errors.seek(0)
                raise RuntimeError(f"hone {' '.join(arguments)} failed: {errors.read()}")
        return json.loads(output), usage.ru_maxrss * 1024 / 1e6

    def train(self, job: Job, *flags: str, preset: bool = False) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            result, peak = self.json(*job.arguments(preset), *flags, "--out", folder)
            policy = hash_of_policy(Path(folder))
        return Outcome(result["steps"], result["train_seconds"], peak, policy)


@dataclass(frozen=True)
class Options:
    hone: Hone
    only: str
    rounds: int | None

    def wants(self, name: str) -> bool:
        return self.only.lower() in name.lower()


# Gives a rate, such as steps per second.
Contender = Callable[[], float]


def take_turns(
    name: str, contenders: Mapping[str, Contender], rounds: int, options: Options
) -> "Rates":
    rates = Rates({key: [] for key in contenders})
    for _ in range(options.rounds or rounds):
        for key, measure in contenders.items():
            rates.of[key].append(measure())
            print(f"{name}: {key} {rates.of[key][-1]:,.0f} a second", file=sys.stderr)
    return rates


@dataclass(frozen=True)
class Rates:
    of: dict[str, list[float]]

    def highest(self, key: str) -> float:
        """Rounded as it is printed, so that each ratio follows from the printed rates."""
        rate = max(self.of[key])
        return round(rate, 1) if rate < 100 else round(rate)

    def best(self, key: str) -> str:
        return f"{self.highest(key):,}" if key in self.of else ""

    def ratio(self, ours: str, theirs: str) -> float:
        return self.highest(ours) / self.highest(theirs)


def peer_process(
    environment: Mapping[str, str] | None = None, threads: int = 1
) -> ProcessPoolExecutor:
    """A process of its own for a peer, whose libraries get this many threads."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    return ProcessPoolExecutor(
        1,
        multiprocessing.get_context("spawn"),
        initializer=prepare_peer,
        initargs=({**dict.fromkeys(names, str(threads)), **(environment or {})},),
    )


def in_peer_process(
    stack: ExitStack, measure: Contender, threads: int = 1, **environment: str
) -> Contender:
    """`measure`, in a process that lasts as long as `stack`."""
    process = stack.enter_context(peer_process(environment, threads))
    return lambda: process.submit(measure).result()


def prepare_peer(environment: Mapping[str, str]) -> None:
    os.environ.update(environment)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # stdout is for the tables


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    missed: bool = False

    def judge(self, target: str, met: bool) -> str:
        self.missed |= not met
        return target if met else f"{target}, **missed**"

    def __str__(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
