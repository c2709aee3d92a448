"""Shows whether this machine's GPU pays. It builds Hone against this Python's PyTorch, runs the
agents' tests on CUDA, and times Hone beside its CPU path and its peers. Run it on an idle machine.
"""

import argparse
import math
import os
import signal
import sys
import time
from pathlib import Path

from benchmarks.common import core_count
from gpu_check.bundle import Bundle
from gpu_check.check import SET_UP_SHARE, Check
from gpu_check.host import find_host
from gpu_check.pack import pack
from gpu_check.process import ROOT, Budget, PartError, UnusableError, say
from gpu_check.rows import ROWS

PARTS = {"build": Check.build, "tests": Check.tests, "speed": Check.speed}
# On this many cores, the whole check fits into ten minutes with time to spare.
CORES, MINUTES = 16, 9.5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"of {', '.join(PARTS)}; all unless given")
    add("--only", default="", metavar="TEXT", help="time just the rows with this in their name")
    add("--tf32", action="store_true", help="let Hone use TF32 on the GPU")
    add(
        "--device",
        choices=("cuda", "cpu"),
        default="cuda",
        help="cpu tries the check itself, at small sizes and with no GPU",
    )
    add(
        "--minutes",
        type=float,
        default=MINUTES * max(1, CORES / core_count()),
        help=f"the time limit; {MINUTES} on {CORES} cores, and more on fewer",
    )
    add(
        "--folder",
        type=Path,
        default=ROOT / "build/gpu-check",
        help="for the build, the peers and the logs; build/gpu-check unless given",
    )
    offline = parser.add_mutually_exclusive_group().add_argument
    offline("--pack", type=Path, metavar="FOLDER", help="only make a bundle, in this folder")
    offline("--bundle", type=Path, metavar="FOLDER", help="use this bundle, and no network")

    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {', '.join(sorted(unknown))}")
    if arguments.pack and arguments.parts:
        parser.error("--pack runs no part of the check")
    if not 1 <= arguments.minutes < math.inf:
        parser.error("--minutes takes a number from 1")
    arguments.rows = [row for row in ROWS if arguments.only.lower() in row.name.lower()]
    if not arguments.rows:
        names = "; ".join(row.name for row in ROWS)
        parser.error(f"no row has {arguments.only!r} in its name; the rows are {names}")
    return arguments


def run_check(arguments: argparse.Namespace) -> bool:
    budget = Budget(60 * arguments.minutes, time.monotonic())
    bundle = Bundle.open(arguments.bundle.resolve()) if arguments.bundle else None
    folder = arguments.folder.resolve()
    logs = folder / "logs"
    if arguments.device == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    host = find_host(arguments.device, logs, max(budget.share(SET_UP_SHARE), 30))
    print(f"PyTorch {host.torch_version} on {host.device_name}, with {core_count()} cores.")
    check = Check(host, folder, logs, bundle, budget, arguments.rows, arguments.tf32)
    has_passed = True
    for name, part in PARTS.items():
        if name in (arguments.parts or PARTS):
            say(f"starting the {name} part, with {budget.left():.0f} s left; logs go to {logs}")
            try:
                print(f"{name.capitalize()}: {part(check)}.")
            except PartError as error:
                print(f"{name.capitalize()}: **failed**: {error}.")
                has_passed = False
    return has_passed


def main() -> int:
    arguments = parse_arguments()
    # Leaving by an exception stops the commands that are running.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        if arguments.pack:
            pack(arguments.pack)
            return 0
        return 0 if run_check(arguments) else 1
    except (PartError, UnusableError, OSError) as error:
        say(str(error))
        return 1 if isinstance(error, PartError) else 2


if __name__ == "__main__":
    sys.exit(main())
