"""A virtual environment that adds the peers to this Python's packages, and changes none of them."""

import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from benchmarks.training import SB3, SBX
from gpu_check.bundle import REQUIREMENTS, WHEELS, Bundle
from gpu_check.host import Host
from gpu_check.process import PartError, run, say
from gpu_check.rows import REJAX

DISTRIBUTIONS = {SB3: "stable-baselines3", SBX: "sbx-rl", REJAX: "rejax"}
DOWNLOAD_SECONDS = 1800


def python_in(venv: Path) -> Path:
    return venv / "bin/python"


def create(venv: Path, logs: Path, seconds: float) -> None:
    """--system-site-packages would pass over the packages of a Python that is itself in a venv."""
    flags = ["--without-pip"] if importlib.util.find_spec("pip") else []
    made_by = venv / "made-by"
    if not made_by.exists() or made_by.read_text() != sys.executable:
        run([sys.executable, "-m", "venv", "--clear", *flags, venv], logs / "venv.log", seconds)
        made_by.write_text(sys.executable)
    folders = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    lines = [
        f"import site; site.addsitedir({name!r})\n" for name in folders + site.getsitepackages()
    ]
    packages = sysconfig.get_path("purelib", "venv", {"base": str(venv)})
    Path(packages, "host.pth").write_text("".join(lines))


def pip_install(venv: Path, arguments: list[str | Path], log: Path, seconds: float) -> None:
    run([python_in(venv), "-m", "pip", "install", "--no-compile", *arguments], log, seconds)


def install_from_bundle(venv: Path, bundle: Bundle, logs: Path, seconds: float) -> None:
    """A peer whose other needs the host does not meet says so when it is imported."""
    source: list[str | Path] = ["--no-index", "--find-links", bundle.folder / WHEELS]
    pip_install(venv, [*source, "--no-deps", "-r", REQUIREMENTS], logs / "pip.log", seconds)


def install_from_index(venv: Path, peers: Iterable[str], host: Host, logs: Path) -> dict[str, str]:
    """Returns the cause for each peer that could not be installed."""
    causes = {}
    for peer in peers:
        say(f"installing {peer} into {venv}")
        # Naming the host's PyTorch keeps pip from replacing it or its CUDA libraries.
        wanted = [DISTRIBUTIONS[peer], f"torch=={host.torch_version.partition('+')[0]}"]
        if peer != SB3 and host.device == "cuda" and host.cuda_version:
            wanted.append(f"jax[cuda{host.cuda_version.partition('.')[0]}]")
        try:
            log = logs / f"pip-{DISTRIBUTIONS[peer]}.log"
            pip_install(venv, ["-c", REQUIREMENTS, *wanted], log, DOWNLOAD_SECONDS)
        except PartError as error:
            causes[peer] = f"it could not be installed: {error}"
    return causes
