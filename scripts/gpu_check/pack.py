"""Makes a bundle of this machine's Debian libraries and the peers' published wheels."""

import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from gpu_check import bundle, packages
from gpu_check.process import Command, PartError, UnusableError, say

# One of the wheels is compiled, and the host's Python is not known here.
PYTHON_VERSIONS = ("3.11", "3.12", "3.13", "3.14")
# The host's compiler brings its own of these.
TOOLCHAIN_PACKAGE = re.compile(r"(libc6|libc|libcrypt|linux-libc|libstdc\+\+-\d+|libgcc-\d+)-dev")
TOOLCHAIN_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so.*")
BUILD_INPUT = re.compile(r"/usr/(include/.*|(lib|share)/.*\.(h|pc|cmake))")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise PartError(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")
    return done.stdout


def with_dependencies(names: list[str]) -> list[str]:
    """Those development packages and the installed ones that they depend on."""
    tree = output_of("apt-cache", "depends", "--recurse", "--important", "--installed", *names)
    status = output_of("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n")
    installed = set(re.findall(r"^installed (\S+-dev)$", status, re.MULTILINE))
    found = installed.intersection(tree.splitlines())
    return sorted(name for name in found if not TOOLCHAIN_PACKAGE.fullmatch(name))


def files_of(names: list[str]) -> list[Path]:
    listed = output_of("dpkg-query", "--listfiles", *names).splitlines()
    return sorted({Path(line) for line in listed if line.startswith("/") and Path(line).is_file()})


def loaded_by(binaries: Iterable[Path]) -> set[Path]:
    found = map(Path, re.findall(r"=> (/\S+)", output_of("ldd", *binaries)))
    return {path for path in found if not TOOLCHAIN_LIBRARY.fullmatch(path.name)}


def pack_libraries(archive: Path, names: list[str]) -> bundle.Manifest:
    """Headers, CMake's and pkg-config's files, and the libraries that Hone links or loads."""
    library_folder = f"usr/lib/{output_of('g++', '-print-multiarch').strip()}"
    own, everything = files_of(names), files_of(with_dependencies(names))
    pkg_config = Path(shutil.which("pkg-config") or "/usr/bin/pkg-config").resolve()
    linked = {path for path in own if path.suffix == ".so"}
    real = {path.resolve() for path in linked | loaded_by([*linked, pkg_config])}
    # The linker and the loader each know a library by another name.
    candidates = [
        path for folder in {each.parent for each in real} for path in folder.glob("*.so*")
    ]
    shared = [path for path in candidates + everything if path.resolve() in real]
    plain = [path for path in everything if BUILD_INPUT.fullmatch(str(path))]
    plain += [path for path in own if path.suffix == ".a"]

    with tarfile.open(archive, "w:gz", dereference=True, compresslevel=6) as tar:
        tar.add(pkg_config, bundle.PKG_CONFIG)
        for path in plain:
            tar.add(path, str(path.relative_to("/")))
        for path in sorted(real):
            tar.add(path, f"{library_folder}/{path.name}")
        # Some of the system's links are absolute, so all are made anew.
        for name, target in sorted({(path.name, path.resolve().name) for path in shared}):
            if name != target:
                link = tarfile.TarInfo(f"{library_folder}/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, target
                tar.addfile(link)
    return bundle.Manifest(
        platform.machine(), platform.libc_ver()[1], library_folder, bundle.needs()
    )


def download_wheels(folder: Path) -> None:
    platforms = [f"manylinux{tag}_{platform.machine()}" for tag in ("2014", "_2_24", "_2_28")]
    command: Command = [
        *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
        *(f"--platform={name}" for name in platforms),
        *("--requirement", bundle.REQUIREMENTS, "--dest", folder),
    ]
    for version in PYTHON_VERSIONS:
        output_of(*command, f"--python-version={version}")


def pack(folder: Path) -> None:
    if shutil.which("dpkg-query") is None:
        raise UnusableError("a bundle can be made only on Debian or Ubuntu")
    if folder.is_file() or any(path.name not in bundle.CONTENTS for path in folder.glob("*")):
        raise UnusableError(f"{folder} exists, and is neither a bundle nor an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    packages.install()
    # An earlier bundle stays whole until the new one is complete.
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        say("packing the Debian libraries")
        manifest = pack_libraries(stage / bundle.LIBRARIES, packages.libraries())
        say("downloading the peers' wheels")
        download_wheels(stage / bundle.WHEELS)
        (stage / bundle.MANIFEST).write_text(json.dumps(vars(manifest), indent=2) + "\n")
        shutil.rmtree(folder / bundle.WHEELS, ignore_errors=True)
        shutil.copytree(stage, folder, dirs_exist_ok=True)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    say(f"the bundle in {folder} has {size / 2**20:.0f} MiB")
