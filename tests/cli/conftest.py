"""The tests of the hone program, which HONE_BINARY names."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest


def skip_or_fail(reason):
    assert not os.environ.get("HONE_NO_SKIPS"), reason
    pytest.skip(reason)


class Hone:
    """Runs hone in a folder of its own, with no display."""

    def __init__(self, folder):
        self.binary = Path(os.environ.get("HONE_BINARY", "build/bin/hone")).resolve()
        self.folder = folder
        self.environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"}
        self.environment["HONE_CACHE"] = str(folder / "cache")
        self.started = []

    def start(self, command, *more, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [self.binary, *command.split(), *more],
            cwd=self.folder,
            env=self.environment,
            text=True,
            **options,
        )
        self.started.append(process)
        return process

    def __call__(self, command, *more, status=0, **options):
        process = self.start(command, *more, **options)
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def json(self, command, *more):
        return json.loads(self(command, *more, "--json").stdout)

    def refuses(self, command, *more):
        """The one line that bad input gets. No file may change."""
        before = self.files()
        result = self(command, *more, status=2)
        assert self.files() == before
        assert result.stdout == ""
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr

    def needs_mujoco(self):
        """Skips the test in a build without it, unless HONE_NO_SKIPS is set."""
        if "Hopper-v5" not in [env["name"] for env in self.json("list")["envs"]]:
            assert "HONE_MUJOCO=ON" in self.refuses("train ppo hopper")
            skip_or_fail("this build lacks MuJoCo")

    def files(self):
        return {p: p.is_file() and p.read_bytes() for p in self.folder.rglob("*")}

    def lines(self, path):
        return [json.loads(line) for line in (self.folder / path).read_text().splitlines()]

    def policy(self, run):
        return (self.folder / run / "policy.safetensors").read_bytes()

    @staticmethod
    def wait_for(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.005)
        return found


@pytest.fixture
def hone(tmp_path):
    program = Hone(tmp_path)
    yield program
    for process in program.started:
        process.kill()
        process.wait()


@pytest.fixture
def run(hone):
    """A short finished run, in the folder `run`."""
    return hone.json("train ppo CartPole --steps 4000 --out run --set snapshot_every=2000")


@pytest.fixture
def reference_dir():
    if "HONE_REFERENCE_DIR" not in os.environ:
        skip_or_fail("this test needs HONE_REFERENCE_DIR")
    return Path(os.environ["HONE_REFERENCE_DIR"]).resolve()


@pytest.fixture
def package():
    """Imports a Python package, and skips the test without it unless HONE_NO_SKIPS is set."""

    def load(name):
        if os.environ.get("HONE_NO_SKIPS"):
            return importlib.import_module(name)
        return pytest.importorskip(name, reason=f"needs {name}; scripts/test --all installs it")

    return load


@pytest.fixture
def gym(hone, package):
    """Hone, with this Python and the modules of tasks at hand."""
    package("gymnasium")
    hone.environment["HONE_PYTHON"] = sys.executable
    hone.environment.setdefault("PYTHONPYCACHEPREFIX", str(hone.binary.parents[1] / "bytecode"))
    for module in ("gym_tasks.py", "metric_tasks.py", "space_tasks.py", "user_tasks.py"):
        shutil.copy(Path(__file__).with_name(module), hone.folder)
    (hone.folder / "imported").touch()
    return hone
