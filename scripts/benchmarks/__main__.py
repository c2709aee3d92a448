"""Times Hone beside its peers, and prints Markdown tables. Run it on an idle machine."""

import argparse
import sys
from pathlib import Path

from benchmarks import (
    bridge,
    games,
    growth,
    heavy,
    hosts,
    ideas,
    memory,
    particles,
    python_package,
    ranks,
    round_trip,
    sizes,
    stepping,
    threads,
    threshold,
    training,
)
from benchmarks.common import Hone, Options

PARTS = {
    "training": training.run,
    "sizes": sizes.run,
    "threshold": threshold.run,
    "heavy": heavy.run,
    "threads": threads.run,
    "ranks": ranks.run,
    "hosts": hosts.run,
    "memory": memory.run,
    "growth": growth.run,
    "stepping": stepping.run,
    "bridge": bridge.run,
    "particles": particles.run,
    "python": python_package.run,
    "round_trip": round_trip.run,
    "ideas": ideas.run,
    "games": games.run,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all unless given")
    parser.add_argument("--only", default="", help="just the rows with this in their name")
    parser.add_argument("--rounds", type=int, help="rounds for every contender")
    parser.add_argument("--hone", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {', '.join(sorted(unknown))}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds takes a whole number from 1")
    options = Options(Hone(arguments.hone), arguments.only, arguments.rounds)
    tables = [table for part in arguments.parts or PARTS for table in PARTS[part](options)]
    if not any(table.rows for table in tables):
        parser.error(f"no row has {arguments.only!r} in its name")
    print("\n\n".join(str(table) for table in tables if table.rows))
    return 1 if any(table.missed for table in tables) else 0


if __name__ == "__main__":
    sys.exit(main())
