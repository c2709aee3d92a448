#!/usr/bin/env python3
"""Checks that each folder includes only what docs/architecture.md lets it use."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = {
    "core": {"core"},
    "envs": {"core", "envs"},
    "agents": {"core", "agents"},
    "viz": {"core", "viz"},
    "cli": {"core", "envs", "agents", "viz", "cli"},
}
# By how its headers' names start: the folders that may include a library.
LIBRARIES = {
    ("ATen/", "c10/", "torch/", "hwy/"): ("agents/",),
    ("box2d/",): ("envs/box2d/",),
    ("SFML/", "X11/"): ("viz/window/",),
    ("cairo", "pango/", "gif_lib.h"): ("viz/paint/",),
    ("CLI/",): ("cli/",),
    ("mpi.h",): ("core/launch/",),
    ("protozero/",): ("core/", "agents/export/"),
    ("nlohmann/", "xxhash.h"): ("core/",),
}


def may_include(path: str, header: str, is_internal: bool) -> bool:
    is_installed = "/include/hone/" in path
    if is_internal or header.startswith("hone/"):
        folder = header.removeprefix("hone/").partition("/")[0]
        is_generated = header.endswith(".inc")
        return (is_generated or folder in FOLDERS[path.partition("/")[0]]) and not (
            is_internal and is_installed
        )
    for prefixes, places in LIBRARIES.items():
        if header.startswith(prefixes):
            return path.startswith(places) and (not is_installed or header.startswith("ATen/"))
    return True


def breaches(root: Path) -> Iterator[str]:
    for file in sorted(file for folder in FOLDERS for file in (root / folder).rglob("*.[ch]pp")):
        path = file.relative_to(root).as_posix()
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            found = re.match(r'\s*#\s*include\s*([<"])(.*?)[>"]', line)
            if found and not may_include(path, found[2], found[1] == '"'):
                yield f"{path}:{number}: may not include {found[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)) or None)
