"""Training across four hosts: what a slow network costs, and what happens when a link is cut."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.common import Hone, Job, Options, Table, hash_of_policy
from benchmarks.network import Network, bridged
from benchmarks.ranks import STEPS_PER_UPDATE, WALKER

NAME = "Four hosts"
HOSTS = 4
ROUNDS = 3
DELAYS = (0, 0.001, 0.005)
CUT_HOST = 3
CUT_SECONDS = 10
PATIENCE_SECONDS = 300
# The ranks share the cores of one machine, so one that waits must give way.
SHARING = "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
LAUNCH = tuple(f"{SHARING} --mca pml ob1".split())
# Open MPI then gives a silent host up after 8 seconds, and not after 8 minutes.
KEEP_ALIVE = (
    *("--mca", "oob_tcp_keepalive_time", "5"),
    *("--mca", "oob_tcp_keepalive_intvl", "1"),
    *("--mca", "oob_tcp_keepalive_probes", "3"),
)
TIMED = replace(WALKER, steps=32_768)
LONG = replace(WALKER, steps=262_144, settings={**WALKER.settings, "checkpoint_seconds": 1})


def on_one_host(hone: Hone) -> Hone:
    return replace(hone, launcher=("mpirun", "-n", str(HOSTS), *LAUNCH))


def across(hone: Hone, network: Network, *flags: str) -> Hone:
    return replace(hone, launcher=(*network.mpirun(), *LAUNCH, *flags))


def delays(options: Options) -> Table:
    table = Table([NAME, "ms per update", "Policy"])
    updates = TIMED.steps / HOSTS / STEPS_PER_UPDATE
    policies: set[str] = set()

    def add_row(name: str, hone: Hone) -> None:
        rounds = range(options.rounds or ROUNDS)
        outcomes = [hone.train(TIMED, "--threads", "1", preset=True) for _ in rounds]
        policies.update(outcome.policy_hash for outcome in outcomes)
        milliseconds = 1000 * median(outcome.seconds for outcome in outcomes) / updates
        table.rows.append([name, f"{milliseconds:.1f}", table.judge("same", len(policies) == 1)])

    add_row("One host, shared memory", on_one_host(options.hone))
    for delay in DELAYS:
        with bridged(HOSTS, delay) as network:
            add_row(f"TCP, {1000 * delay:g} ms of added delay", across(options.hone, network))
    return table


def start_until_checkpoint(hone: Hone, job: Job, run: Path) -> subprocess.Popen[bytes]:
    """Returns once the run has a checkpoint with some learning in it, and is still training."""
    arguments = [*job.arguments(preset=True), "--threads", "1", "--out", str(run)]
    process = subprocess.Popen([*hone.launcher, hone.binary, *arguments], stdout=sys.stderr)
    while not any(int(part.stem) > 0 for part in run.glob("ranks/1/[0-9]*.safetensors")):
        if process.poll() is not None:
            raise RuntimeError("the run ended before its link could be cut")
        time.sleep(0.1)
    time.sleep(0.5)  # for the other ranks to finish their parts
    return process


def cuts(options: Options) -> Table:
    table = Table(["A link is cut", "The job", "Policy"])
    whole = on_one_host(options.hone).train(LONG, "--threads", "1", preset=True)

    def add_row(name: str, outcome: str, run: Path) -> None:
        is_same = hash_of_policy(run) == whole.policy_hash
        table.rows.append([name, outcome, table.judge("same", is_same)])

    with tempfile.TemporaryDirectory() as folder, bridged(HOSTS) as network:
        run = Path(folder, "mended")
        job = start_until_checkpoint(across(options.hone, network), LONG, run)
        network.set_link(CUT_HOST, "down")
        time.sleep(CUT_SECONDS)
        has_waited = job.poll() is None
        network.set_link(CUT_HOST, "up")
        has_finished = job.wait(PATIENCE_SECONDS) == 0
        outcome = table.judge("waits, and then finishes", has_waited and has_finished)
        add_row(f"For {CUT_SECONDS} s", outcome, run)

        run = Path(folder, "resumed")
        hone = across(options.hone, network, *KEEP_ALIVE)
        job = start_until_checkpoint(hone, LONG, run)
        network.set_link(CUT_HOST, "down")
        cut_at = time.monotonic()
        has_failed = job.wait(PATIENCE_SECONDS) != 0
        seconds = time.monotonic() - cut_at
        time.sleep(CUT_SECONDS)
        is_gone = not any(network.processes(host) for host in network.hosts)
        network.set_link(CUT_HOST, "up")
        hone.json("resume", str(run))
        outcome = f"fails after {seconds:.0f} s, ends on all hosts, and is resumed"
        add_row("Until the job ends", table.judge(outcome, has_failed and is_gone), run)
    return table


def run(options: Options) -> list[Table]:
    if not options.wants(NAME):
        return []
    if os.geteuid() != 0:
        print(f"{NAME}: left out, since only root can make network namespaces", file=sys.stderr)
        return []
    return [delays(options), cuts(options)]
