"""Runs the agents' tests, and makes sure that they ran on the device."""

import json
import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.common import core_count
from gpu_check.host import Host
from gpu_check.process import PartError, run, started

# Each process has a CUDA context of its own, and they take turns on the GPU.
MOST_SHARDS = 12
GIGABYTES_PER_SHARD = 1.5


def list_tests(program: Path, logs: Path, seconds: float) -> set[str]:
    listing = logs / "tests.json"
    command = [str(program), "--gtest_list_tests", f"--gtest_output=json:{listing}"]
    run(command, logs / "tests-list.log", seconds)
    suites = json.loads(listing.read_text())["testsuites"]
    names = {f"{suite['name']}.{test['name']}" for suite in suites for test in suite["testsuite"]}
    return {name for name in names if "DISABLED_" not in name}


def run_shards(program: Path, count: int, logs: Path, seconds: float) -> tuple[str, list[str]]:
    """What all the shards printed, and why some did not end well."""
    with ExitStack() as stack:
        shards = [
            stack.enter_context(
                started(
                    [program, "--gtest_color=no", "--gtest_brief=0", "--gtest_print_time=1"],
                    logs / f"tests-{index}.log",
                    seconds,
                    {"GTEST_TOTAL_SHARDS": str(count), "GTEST_SHARD_INDEX": str(index)},
                )
            )
            for index in range(count)
        ]
        problems = [str(shard.failure()) for shard in shards if shard.process.wait() != 0]
    return "".join(shard.log.read_text(errors="replace") for shard in shards), problems


def with_verdict(verdict: str, printed: str) -> set[str]:
    return set(re.findall(rf"\[ +{verdict} +\] ([^\s,]+).* \(\d+ ms\)$", printed, re.MULTILINE))


def some_of(names: set[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (", ..." if len(names) > 5 else "")


def show_failures(failed: set[str], printed: str) -> None:
    for name in sorted(failed)[:5]:
        start = printed.index(f"[ RUN      ] {name}\n")
        lines = printed[start : printed.index(f"[  FAILED  ] {name}", start)].splitlines()
        print("\n".join(line[:200] for line in lines[:8]), file=sys.stderr)


def run_tests(program: Path, host: Host, logs: Path, seconds: float) -> str:
    """Returns a summary."""
    deadline = time.monotonic() + seconds
    # The tests end their names with their device, and take a simulated one if they find no GPU.
    device = "cuda" if host.device == "cuda" else "simulated"
    listed = list_tests(program, logs, seconds)
    on_device = {name for name in listed if re.search(rf"/\w*{device}$", name)}
    if not on_device:
        raise PartError(f"{program} has no test on the device {device}, so it has not found that")

    count = min(core_count(), MOST_SHARDS)
    if host.free_gigabytes is not None:
        count = max(1, min(count, int(host.free_gigabytes / GIGABYTES_PER_SHARD)))
    printed, problems = run_shards(program, count, logs, deadline - time.monotonic())
    passed, skipped, failed = (with_verdict(word, printed) for word in ("OK", "SKIPPED", "FAILED"))
    show_failures(failed, printed)

    summary = f"{len(passed)} passed, {len(passed & on_device)} of them named for the device "
    summary += f"{device}; {len(skipped)} skipped"
    faults = [f"{len(failed)} failed: {some_of(failed)} (see {logs})"] if failed else []
    # That includes a shard that found no GPU, since its tests then have other names.
    if unfinished := listed - passed - skipped - failed:
        begun = set(re.findall(r"\[ RUN +\] (\S+)", printed))
        faults.append(
            f"{len(unfinished)} did not finish: {some_of(unfinished & begun or unfinished)}"
        )
    if problems and (unfinished or not failed):
        faults += problems[:3]
    if not faults and not passed & on_device:
        faults.append("every test on the device was skipped")
    if faults:
        raise PartError("; ".join([summary, *faults]))
    return summary
