"""The Debian packages of the build, which scripts/lib.sh lists and installs."""

import os
import subprocess

from gpu_check.process import ROOT, PartError

WITH_TESTS = '"${build_packages[@]}" libgtest-dev libgmock-dev'


def in_lib_sh(script: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["bash", "-euc", f'source "$0"; {script}', ROOT / "scripts/lib.sh"],
        env={**os.environ, "HONE_GUI": "OFF", "HONE_MPI": "OFF"},
        stdout=subprocess.PIPE,
        text=True,
    )


def libraries() -> list[str]:
    """The packages that are neither tools nor fonts."""
    return [
        name for name in in_lib_sh(f"echo {WITH_TESTS}").stdout.split() if name.endswith("-dev")
    ]


def install() -> None:
    if in_lib_sh(f'locked "$cache" need_packages {WITH_TESTS}').returncode != 0:
        raise PartError("the Debian packages are not installed; without a network, use --bundle")
