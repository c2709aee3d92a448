"""Steps per second of a running program, from the steps and seconds that it logs."""

import json
import time
from pathlib import Path

from gpu_check.process import Running

STEP, SECONDS = "step", "time/time_elapsed"
WINDOWS = 3
WINDOW_SECONDS = 1


def window_rates(points: Path, warm_up_steps: int) -> list[float]:
    """The rates in consecutive windows, which begin at the first point after the warm-up."""
    # The last line may be half written.
    lines = points.read_text().split("\n")[:-1] if points.exists() else []
    rates: list[float] = []
    start = None
    for point in map(json.loads, lines):
        if start is None:
            start = point if point[STEP] >= warm_up_steps else None
        elif (seconds := point[SECONDS] - start[SECONDS]) >= WINDOW_SECONDS:
            rates.append((point[STEP] - start[STEP]) / seconds)
            start = point
    return rates[:WINDOWS]


def watch(running: Running, points: Path, warm_up_steps: int) -> list[float]:
    """Stops the program once it has filled its windows. At its time limit, fewer will do."""
    while len(window_rates(points, warm_up_steps)) < WINDOWS and running.process.poll() is None:
        time.sleep(0.2)
    has_failed = running.process.poll() is not None and not running.has_timed_out()
    running.stop()
    rates = window_rates(points, warm_up_steps)
    if has_failed or not rates:
        raise running.failure()
    return rates
