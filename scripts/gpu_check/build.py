"""Builds Hone and the agents' tests against the host's PyTorch."""

import os
import re
import shutil
import sys
from pathlib import Path

from benchmarks.common import core_count
from gpu_check.host import Host
from gpu_check.process import ROOT, PartError, run, say

TARGETS = ("hone", "agents_tests")
# With the lines that follow it.
ERROR = re.compile(r"^.*(?:error:|CMake Error|undefined reference).*\n(?:.*\n){0,3}", re.MULTILINE)
WARNING = re.compile(r"^CMake Warning at .*\n(?: .*\n)*", re.MULTILINE)


def configure(folder: Path, host: Host, options: list[str], log: Path, seconds: float) -> None:
    compiler = os.environ.get("CXX", "c++").split()[0]
    if missing := [tool for tool in (compiler, "cmake", "ninja") if not shutil.which(tool)]:
        raise PartError(f"the PATH has no {' and no '.join(missing)}")
    command = [
        *("cmake", "-S", str(ROOT), "-B", str(folder), "--preset=default", "--fresh"),
        *("-DHONE_GUI=OFF", "-DHONE_MPI=OFF", "-DHONE_TESTS=ON"),
        f"-DHONE_CUDA={'ON' if host.cuda_version else 'OFF'}",
        f"-DLibTorch_ROOT={host.torch_folder}",
    ]
    run_showing_errors([*command, *options], log, seconds)
    # One of them says why a build has no graphs.
    for warning in WARNING.findall(log.read_text(errors="replace")):
        say(" ".join(warning.split()))


def compile_targets(folder: Path, log: Path, seconds: float) -> None:
    """Goes on after an error, since one program can serve without the other."""
    command = ["ninja", "-C", str(folder), "-k", "0", "-j", str(core_count()), *TARGETS]
    run_showing_errors(command, log, seconds)


def run_showing_errors(command: list[str], log: Path, seconds: float) -> None:
    try:
        run(command, log, seconds)
    except PartError:
        for error in ERROR.findall(log.read_text(errors="replace") if log.exists() else "")[:8]:
            print("\n".join(line[:200] for line in error.splitlines()), file=sys.stderr)
        raise
