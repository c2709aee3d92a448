"""The parts of the check, each within its share of the time."""

import time
from dataclasses import dataclass
from pathlib import Path

from gpu_check import agent_tests, build, packages, peer_python, report
from gpu_check.bundle import Bundle
from gpu_check.host import Host
from gpu_check.process import Budget, PartError
from gpu_check.rows import PEERS, Row
from gpu_check.speed import Race

# The most that each step may take of the whole time. The timing gets all that they leave.
SET_UP_SHARE = 0.1
BUILD_SHARE = 0.45
TESTS_SHARE = 0.25


@dataclass(frozen=True)
class Check:
    """Each part returns a summary, or raises PartError."""

    host: Host
    folder: Path
    logs: Path
    bundle: Bundle | None
    budget: Budget
    rows: list[Row]
    tf32: bool

    def build(self) -> str:
        start = time.monotonic()
        # After a failure, the programs of an earlier build must not be tested in its place.
        for target in build.TARGETS:
            (self.folder / "bin" / target).unlink(missing_ok=True)
        options = []
        if self.bundle:
            log = self.logs / "unpack.log"
            options = self.bundle.unpack(self.folder / "sysroot", log, self.set_up_seconds())
        else:
            with self.budget.paused():
                packages.install()
        log = self.logs / "configure.log"
        build.configure(self.folder, self.host, options, log, self.set_up_seconds())
        build.compile_targets(self.folder, self.logs / "build.log", self.budget.share(BUILD_SHARE))
        return f"done in {time.monotonic() - start:.0f} s"

    def tests(self) -> str:
        program, seconds = self.program("agents_tests"), self.budget.share(TESTS_SHARE)
        return agent_tests.run_tests(program, self.host, self.logs, seconds)

    def speed(self) -> str:
        hone, venv, device = self.program("hone"), self.folder / "peers", self.host.device
        absent = self.install_peers(venv)
        race = Race(hone, peer_python.python_in(venv), device, self.tf32, self.logs, absent)
        results = race.run(self.rows, self.budget)
        print(f"\n{report.report(self.rows, results, device)}\n")
        if report.has_hone_failed(results, device):
            raise PartError("Hone did not run every row as it should; see the notes above")
        measured = sum(not result.failure for result in results.values())
        return f"{measured} of {len(results)} figures measured"

    def set_up_seconds(self) -> float:
        return self.budget.share(SET_UP_SHARE)

    def program(self, name: str) -> Path:
        path = self.folder / "bin" / name
        if not path.exists():
            raise PartError(f"{path} has not been built")
        return path

    def install_peers(self, venv: Path) -> dict[str, str]:
        """Returns the cause for each peer that is missing."""
        peers = [peer for peer in PEERS if any(peer in row.targets for row in self.rows)]
        try:
            peer_python.create(venv, self.logs, self.set_up_seconds())
            if self.bundle:
                peer_python.install_from_bundle(venv, self.bundle, self.logs, self.set_up_seconds())
                return {}
        except PartError as error:
            return dict.fromkeys(peers, f"it could not be installed: {error}")
        with self.budget.paused():
            return peer_python.install_from_index(venv, peers, self.host, self.logs)
