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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Those that tuning never uses.
SEEDS = range(1, 6)


def core_count() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Job:
    """A training run. Settings are over the defaults, and have Stable-Baselines3's names."""

    agent: str
    env: str
    steps: int
    settings: Mapping[str, Any] = field(default_factory=dict)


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
        settings = {} if preset else {"eval_every": 0, "final_eval_episodes": 1}
        arguments = ["train", job.agent, job.env, "--steps", str(job.steps), "--seed", "1", *flags]
        arguments += [] if preset else ["--no-preset"]
        for key, value in {**settings, **job.settings}.items():
            arguments += ["--set", f"{key}={value}"]
        with tempfile.TemporaryDirectory() as folder:
            result, peak = self.json(*arguments, "--out", folder)
            policy = hashlib.sha256(Path(folder, "policy.safetensors").read_bytes()).hexdigest()
        return Outcome(result["steps"], result["train_seconds"], peak, policy)


@dataclass(frozen=True)
class Options:
    hone: Hone
    only: str
    rounds: int | None

    def wants(self, name: str) -> bool:
        return self.only.lower() in name.lower()


Contender = tuple[Callable[[], float], int]


def take_turns(name: str, contenders: Mapping[str, Contender], options: Options) -> "Rates":
    """Each contender gives steps per second, and takes part in its own number of rounds."""
    rates = Rates({key: [] for key in contenders})
    for number in range(options.rounds or max(rounds for _, rounds in contenders.values())):
        for key, (measure, rounds) in contenders.items():
            if number < (options.rounds or rounds):
                rates.of[key].append(measure())
                print(f"{name}: {key} {rates.of[key][-1]:,.0f} steps/s", file=sys.stderr)
    return rates


@dataclass(frozen=True)
class Rates:
    of: dict[str, list[float]]

    def best(self, key: str) -> str:
        return f"{max(self.of[key]):,.0f}" if key in self.of else ""

    def ratio(self, ours: str, theirs: str) -> float:
        """Best against best, over the rounds in which both ran."""
        rounds = min(len(self.of[ours]), len(self.of[theirs]))
        return max(self.of[ours][:rounds]) / max(self.of[theirs][:rounds])


def peer_process(environment: Mapping[str, str] | None = None) -> ProcessPoolExecutor:
    """A process of its own for a peer, whose libraries get one thread."""
    single = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return ProcessPoolExecutor(
        1,
        multiprocessing.get_context("spawn"),
        initializer=prepare_peer,
        initargs=({**single, **(environment or {})},),
    )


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
