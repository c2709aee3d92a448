"""Commands that run with a time limit and write to a log."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The time that a command gets to end by itself, once it has been told to.
GRACE_SECONDS = 10

Command = Sequence[str | Path]


class PartError(Exception):
    """One part has failed, and the others may go on."""


class UnusableError(Exception):
    """The machine or the arguments rule the check out."""


def say(text: str) -> None:
    print(f"gpu-check: {text}", file=sys.stderr, flush=True)


def cause_in(log: Path) -> str:
    """The line of a log that most likely says what went wrong."""
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(error|exception)\w*:", line, re.IGNORECASE)]
    return (errors or lines or ["it printed nothing"])[-1][:300]


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    log: Path
    seconds: float
    deadline: float

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def has_timed_out(self) -> bool:
        return time.monotonic() >= self.deadline and self.process.returncode in (124, -9)

    def failure(self) -> PartError:
        """Why the command, which has ended, did not do its work."""
        status = self.process.returncode
        if self.has_timed_out():
            return PartError(f"stopped at its limit of {self.seconds:.0f} s (see {self.log})")
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        return PartError(f"{cause_in(self.log)} ({ending}; see {self.log})")


@contextmanager
def started(
    command: Command,
    log: Path,
    seconds: float,
    environment: Mapping[str, str] | None = None,
    output: Path | None = None,
) -> Iterator[Running]:
    """Its stdout goes to `output`, or else to the log.

    coreutils' timeout keeps the limit, so the command ends even if this process is killed.
    """
    if seconds < 1:
        raise PartError("no time was left for it; --minutes allows more")
    log.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + seconds
    with log.open("wb") as errors, output.open("wb") if output else errors as results:
        process = subprocess.Popen(
            ["timeout", f"--kill-after={GRACE_SECONDS}", str(seconds), *command],
            stdin=subprocess.DEVNULL,
            stdout=results,
            stderr=errors,
            env={**os.environ, **(environment or {})},
        )
    running = Running(process, log, seconds, deadline)
    try:
        yield running
    finally:
        running.stop()


def run(command: Command, log: Path, seconds: float, output: Path | None = None) -> None:
    with started(command, log, seconds, output=output) as running:
        if running.process.wait() != 0:
            raise running.failure()


@dataclass
class Budget:
    """The check's time, which its parts take shares of."""

    seconds: float
    start: float

    def left(self) -> float:
        return self.seconds - GRACE_SECONDS - (time.monotonic() - self.start)

    def share(self, fraction: float) -> float:
        return min(fraction * self.seconds, self.left())

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = time.monotonic()
        try:
            yield
        finally:
            self.start += time.monotonic() - before
