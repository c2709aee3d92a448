"""Times each contender on each row, one at a time."""

import json
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.sizes import changed
from benchmarks.training import SB3, SBX
from gpu_check.process import Budget, PartError, say, started
from gpu_check.rows import CPU, ENDLESS_STEPS, GRAPHS, HONE, NO_GRAPHS, PEERS, REJAX, Row
from gpu_check.timing import watch

# Each contender's claim on the time. The peers import more, and JAX compiles.
WEIGHTS = {GRAPHS: 1, NO_GRAPHS: 1, CPU: 1, SB3: 2, SBX: 3, REJAX: 3}
# Most need less than their share, so one may take this many times as much.
OVERDRAFT = 2.5
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Result:
    # Of each window. There are none after a failure.
    rates: tuple[float, ...] = ()
    failure: str = ""
    graph_replays: int | None = None


# By the names of the row and the contender.
Results = dict[tuple[str, str], Result]


@dataclass(frozen=True)
class Race:
    hone: Path
    peer_python: Path
    device: str
    tf32: bool
    logs: Path
    # Why a contender cannot start.
    absent: dict[str, str]

    def log_of(self, row: Row, contender: str) -> Path:
        words = re.findall(r"\w+", f"{row.name} {contender}".lower())
        return self.logs / f"{'-'.join(words)}.log"

    def time_hone(self, row: Row, contender: str, folder: Path, seconds: float) -> Result:
        job = row.job_on(self.device)
        flags = []
        if contender != CPU:
            flags = ["--device", self.device, "--backend", "torch"]
            job = changed(job, **{"run.tf32": True}) if self.tf32 else job
        if contender == NO_GRAPHS:
            job = changed(job, **{"run.cuda_graphs": False})
        arguments = replace(job, steps=ENDLESS_STEPS).arguments()
        command = [str(self.hone), *arguments, *flags, "--json", "--out", str(folder / "run")]
        summary, log = folder / "summary.json", self.log_of(row, contender)
        with started(command, log, seconds, output=summary) as running:
            rates = watch(running, folder / "run/metrics.jsonl", job.steps)
        if contender != GRAPHS:
            return Result(tuple(rates))
        try:
            replays = json.loads(summary.read_text()).get("graph_replays")
        except ValueError as error:
            raise PartError(f"it printed no summary when it was stopped (see {log})") from error
        return Result(tuple(rates), graph_replays=replays)

    def time_peer(self, row: Row, peer: str, folder: Path, seconds: float) -> Result:
        points = folder / "points.jsonl"
        command = [str(self.peer_python), "-m", "gpu_check.peer", peer, row.name, self.device]
        # Stable-Baselines3 leaves a folder behind wherever temporary files go.
        environment = {"SB3_LOGDIR": str(folder)}
        log = self.log_of(row, peer)
        with started([*command, points], log, seconds, environment) as running:
            return Result(tuple(watch(running, points, row.job_on(self.device).steps)))

    def time(self, row: Row, contender: str, seconds: float) -> Result:
        if contender in self.absent:
            return Result(failure=self.absent[contender])
        measure = self.time_hone if contender in HONE else self.time_peer
        try:
            with tempfile.TemporaryDirectory() as folder:
                return measure(row, contender, Path(folder), seconds)
        except PartError as error:
            return Result(failure=str(error))

    def run(self, rows: list[Row], budget: Budget) -> Results:
        """Peers against which there is no target come last, in the time that is left."""
        first = [(row, who) for row in rows for who in HONE]
        first += [(row, who) for row in rows for who in PEERS if row.targets.get(who)]
        rest = [(row, who) for row in rows for who in row.targets if (row, who) not in first]
        results = {}
        for queue in (first, rest):
            for index, (row, contender) in enumerate(queue):
                share = WEIGHTS[contender] / sum(WEIGHTS[who] for _, who in queue[index:])
                # Half of the time always stays for those that follow.
                share = max(share, min(OVERDRAFT * share, 0.5))
                result = self.time(row, contender, min(share * budget.left(), LONGEST_SECONDS))
                results[row.name, contender] = result
                outcome = result.failure or f"{max(result.rates):,.1f} steps a second"
                say(f"{row.name}: {contender}: {outcome}")
        return results
