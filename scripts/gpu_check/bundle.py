"""Reads a bundle, which stands in for apt-get and the package index where there is no network."""

import json
import platform
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from gpu_check import packages
from gpu_check.process import ROOT, UnusableError, run

MANIFEST, LIBRARIES, WHEELS = "manifest.json", "libraries.tar.gz", "wheels"
CONTENTS = {MANIFEST, LIBRARIES, WHEELS}
PKG_CONFIG = "usr/libexec/pkg-config"
REQUIREMENTS = ROOT / "scripts/requirements/gpu.txt"


@dataclass(frozen=True)
class Manifest:
    machine: str
    glibc: str
    library_folder: str
    packages: list[str]


def needs() -> list[str]:
    """The Debian and Python packages that a bundle must hold for this checkout."""
    lines = REQUIREMENTS.read_text().splitlines()
    return packages.libraries() + [line for line in lines if line and not line.startswith("#")]


def as_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @staticmethod
    def open(folder: Path) -> "Bundle":
        """Refuses one that cannot work on this machine with this checkout."""
        if absent := sorted(name for name in CONTENTS if not (folder / name).exists()):
            raise UnusableError(f"{folder} is not a bundle: it lacks {', '.join(absent)}")
        try:
            manifest = Manifest(**json.loads((folder / MANIFEST).read_text()))
            packed_glibc = as_numbers(manifest.glibc)
        except (ValueError, TypeError) as error:
            raise UnusableError(f"{folder / MANIFEST} is damaged: {error}") from error
        machine, glibc = platform.machine(), platform.libc_ver()[1]
        if manifest.machine != machine:
            raise UnusableError(f"the bundle is for {manifest.machine}, and this is {machine}")
        if packed_glibc > as_numbers(glibc):
            raise UnusableError(
                f"the bundle needs glibc {manifest.glibc}, and this machine has {glibc}; "
                "pack it on a release that is no newer than this machine's"
            )
        if lacking := [name for name in needs() if name not in manifest.packages]:
            raise UnusableError(f"the bundle lacks {', '.join(lacking)}; pack it again")
        return Bundle(folder, manifest)

    def unpack(self, sysroot: Path, log: Path, seconds: float) -> list[str]:
        """Returns the options with which CMake finds the libraries."""
        shutil.rmtree(sysroot, ignore_errors=True)
        sysroot.mkdir(parents=True)
        run(
            ["tar", "--no-same-owner", "-xzf", self.folder / LIBRARIES, "-C", sysroot], log, seconds
        )
        libraries = sysroot / self.manifest.library_folder
        variables = {
            "LD_LIBRARY_PATH": libraries,
            "PKG_CONFIG_SYSROOT_DIR": sysroot,
            "PKG_CONFIG_LIBDIR": f"{libraries}/pkgconfig:{sysroot}/usr/share/pkgconfig",
        }
        words = [f"{name}={value}" for name, value in variables.items()]
        wrapper = sysroot / "pkg-config"
        command = shlex.join(["env", *words, str(sysroot / PKG_CONFIG)])
        wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        wrapper.chmod(0o755)
        # An RPATH, unlike a RUNPATH, also serves the libraries' own needs. LD_LIBRARY_PATH would
        # put them in front of the host's for the compiler and the peers too.
        rpath = f'-Wl,--disable-new-dtags "-Wl,-rpath,{libraries}"'
        return [
            f"-DCMAKE_PREFIX_PATH={sysroot}/usr",
            f"-DPKG_CONFIG_EXECUTABLE={wrapper}",
            f"-DCMAKE_EXE_LINKER_FLAGS={rpath}",
        ]
