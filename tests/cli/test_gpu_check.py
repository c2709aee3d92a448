"""scripts/gpu-check, as far as it goes without a GPU, a second build or the peers."""

import json
import os
import platform
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from gpu_check import agent_tests, bundle, pack, process, report, rows, speed, timing  # noqa: E402
from gpu_check.host import Host  # noqa: E402

GPU = Host("2.11.0", "torch", "13.0", "cuda", "a GPU", 80)
SAC = rows.ROWS[0]


def program(path, source):
    path.write_text(f"#!{sys.executable}\n{source}")
    path.chmod(0o755)
    return path


def refusal(folder, *arguments, torch="raise ImportError('none here')"):
    (folder / "torch.py").write_text(torch)
    done = subprocess.run(
        [SCRIPTS / "gpu-check", "--folder", folder / "check", *arguments],
        env=os.environ | {"HONE_PYTHON": sys.executable, "PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


@pytest.mark.parametrize(
    ("torch", "message"),
    [
        ("raise ImportError('none here')", "has no PyTorch (none here)"),
        ("__version__ = '2.9.1+cu128'", "PyTorch 2.9.1+cu128 is too old"),
        ("__version__ = '2.11.0'\nclass version: cuda = None", "was built without CUDA"),
        (
            "__version__ = '2.11.0'\nclass version: cuda = '13.0'\n"
            "def ones(*_, **__): raise RuntimeError('no kernel image is available')",
            "no usable GPU for PyTorch 2.11.0: no kernel image is available",
        ),
    ],
)
def test_a_host_that_cannot_serve_is_refused_with_the_reason(tmp_path, torch, message):
    assert message in refusal(tmp_path, torch=torch)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"machine": "vax"}, "the bundle is for vax"),
        ({"glibc": "99.0"}, "needs glibc 99.0"),
        ({"packages": []}, "libcsv-dev"),
        ({"colour": "red"}, "is damaged"),
    ],
)
def test_a_bundle_that_cannot_work_is_refused(tmp_path, change, message):
    assert "is not a bundle" in refusal(tmp_path, "--bundle", tmp_path)
    for name in bundle.CONTENTS:
        (tmp_path / name).touch()
    manifest = bundle.Manifest(platform.machine(), "2.17", "usr/lib", bundle.needs())
    (tmp_path / bundle.MANIFEST).write_text(json.dumps(vars(manifest) | change))
    assert message in refusal(tmp_path, "--bundle", tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="bundles are made on Debian or Ubuntu")
def test_a_program_built_from_a_bundle_loads_the_bundles_libraries(tmp_path):
    manifest = pack.pack_libraries(tmp_path / bundle.LIBRARIES, ["libcsv-dev"])
    options = bundle.Bundle(tmp_path, manifest).unpack(tmp_path / "sysroot", tmp_path / "log", 60)
    (tmp_path / "a.cpp").write_text("#include <csv.h>\nint main() { return !csv_strerror(0); }")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(a CXX)\nfind_package(PkgConfig REQUIRED)\n"
        "find_library(CSV csv REQUIRED)\nadd_executable(a a.cpp)\ntarget_link_libraries(a ${CSV})"
    )
    for command in (["cmake", "-GNinja", "-Bbuild", *options], ["ninja", "-Cbuild"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    loaded = pack.output_of("ldd", tmp_path / "build/a")
    assert f"{tmp_path}/sysroot/{manifest.library_folder}/libcsv.so" in loaded


# Speaks as GoogleTest does, and lists its one test under the name for a GPU.
GOOGLE_TEST = """
import json, sys
if "--gtest_list_tests" in sys.argv:
    with open(sys.argv[-1].partition("json:")[2], "w") as listing:
        json.dump({"testsuites": [{"name": "A", "testsuite": [{"name": "B/cuda"}]}]}, listing)
    sys.exit()
"""


def run_tests_that(source, folder):
    tests = program(folder / "tests", GOOGLE_TEST + source)
    return agent_tests.run_tests(tests, GPU, folder, 30)


def test_tests_that_pass_on_cuda_are_counted(tmp_path):
    summary = run_tests_that("print('[       OK ] A.B/cuda (1 ms)')", tmp_path)
    assert summary.startswith("1 passed, 1 of them named for the device cuda")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('[       OK ] A.B/simulated (1 ms)')", "1 did not finish: A.B/cuda"),
        ("print('[  SKIPPED ] A.B/cuda (1 ms)')", "every test on the device was skipped"),
        ("print('[       OK ] A.B/cuda (1 ms)'); sys.exit(3)", "exit status 3"),
        (
            "print('[ RUN      ] A.B/cuda\\n[  FAILED  ] A.B/cuda, where p = 1 (1 ms)'); exit(1)",
            "1 failed: A.B/cuda",
        ),
    ],
)
def test_tests_that_do_not_pass_on_cuda_fail_the_check(tmp_path, source, message):
    with pytest.raises(process.PartError, match=message):
        run_tests_that(source, tmp_path)


def test_the_simulated_device_does_not_pass_for_a_gpu(hone, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(process.PartError, match="no test on the device cuda"):
        agent_tests.run_tests(hone.binary.with_name("agents_tests"), GPU, hone.folder, 60)


def test_a_rate_leaves_out_the_warm_up_and_a_half_written_line(tmp_path):
    points = [(0, 0), (100, 20), (150, 20.5), (300, 21), (900, 23)]
    lines = [json.dumps({timing.STEP: step, timing.SECONDS: at}) for step, at in points]
    (tmp_path / "points").write_text("\n".join([*lines, '{"step": 9']))
    assert timing.window_rates(tmp_path / "points", 100) == [200, 300]


def test_hone_is_timed_and_a_peer_that_hangs_or_is_missing_costs_only_its_own_figure(
    hone, monkeypatch
):
    monkeypatch.setattr(timing, "WINDOW_SECONDS", 0.01)
    hanging = program(hone.folder / "python", "import time; time.sleep(100)")
    race = speed.Race(hone.binary, hanging, "cpu", False, hone.folder, {rows.SBX: "it is absent"})
    start = time.monotonic()
    assert "stopped at its limit of 1 s" in race.time(SAC, rows.SB3, 1).failure
    assert time.monotonic() - start < 30
    assert race.time(SAC, rows.SBX, 1).failure == "it is absent"
    result = race.time(SAC, rows.CPU, 60)
    assert (result.failure, len(result.rates)) == ("", timing.WINDOWS)


def test_hone_takes_the_settings_of_the_check_and_reports_its_replays(hone, monkeypatch):
    monkeypatch.setattr(timing, "WINDOW_SECONDS", 0.01)
    race = speed.Race(hone.binary, Path(sys.executable), "cpu", True, hone.folder, {})
    assert race.time(rows.ROWS[-1], rows.NO_GRAPHS, 60).failure == ""
    assert race.time(rows.ROWS[-1], rows.GRAPHS, 60).graph_replays == 0


def test_a_cuda_row_without_replays_is_flagged_and_a_missing_peer_is_only_noted():
    results = {(SAC.name, who): speed.Result((900, 1000), graph_replays=7) for who in rows.HONE}
    results[SAC.name, rows.SB3] = speed.Result((200,))
    results[SAC.name, rows.SBX] = speed.Result(failure="no JAX")
    text = report.report([SAC], results, "cuda")
    assert "| SAC, defaults | 1,000 | 1,000 | 1,000 | 200 | failed |  | 7 |" in text
    assert "| Stable-Baselines3 | 5.00 | 8, **missed** |" in text
    assert "SBX failed: no JAX" in text
    assert not report.has_hone_failed(results, "cuda")

    results[SAC.name, rows.GRAPHS] = replace(results[SAC.name, rows.GRAPHS], graph_replays=0)
    assert "replayed no graph" in report.report([SAC], results, "cuda")
    assert report.has_hone_failed(results, "cuda")
