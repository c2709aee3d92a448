"""Run folders that are damaged, oversized, from a later Hone, or made to do harm."""

import json
import os
import random
import resource

import pytest

READERS = {"policy.safetensors": "eval run", "checkpoint.safetensors": "resume run"}


@pytest.fixture
def refusal(hone, run):
    """Of a command that gets 1 GB of heap and 10 s of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    def refuse(command):
        message = hone(command, status=2, preexec_fn=cap).stderr.splitlines()[-1]
        assert message.startswith("hone: ")
        assert len(message) < 400
        return message

    return refuse


def framed(header, data=b""):
    header += " " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header.encode() + data


@pytest.mark.parametrize("name", READERS)
def test_damage_and_later_versions_are_refused_and_cost_no_log(hone, refusal, name):
    path = hone.folder / "run" / name
    good = path.read_bytes()
    logs = (hone.folder / "run/metrics.jsonl").read_bytes()
    places = random.Random(0)
    for place in [0, 7, 40, *places.sample(range(len(good)), 3)]:
        flipped = good[:place] + bytes([good[place] ^ 16]) + good[place + 1 :]
        for bad in (good[:place], flipped):
            path.write_bytes(bad)
            assert name in refusal(READERS[name])
    later = good.replace(b'"format_version":"1"', b'"format_version":"2"')
    path.write_bytes(later.replace(b'"F32"', b'"F12"'))
    assert "format version is '2'" in refusal(READERS[name])
    assert (hone.folder / "run/metrics.jsonl").read_bytes() == logs


def test_tensor_files_past_the_limits_are_refused_quickly(hone, refusal):
    path = hone.folder / "run/policy.safetensors"
    good = path.read_bytes()
    megabyte = {"dtype": "U8", "shape": [10**6], "data_offsets": [0, 10**6]}
    for bad in [
        (2**62).to_bytes(8, "little") + good[8:],
        framed('{"a":"' + "x" * 4_000_000 + '"}'),
        framed("[" * 3_900_000),
        framed("[" + "{}," * 1_300_000 + "{}]"),
        framed("[" + "{}," * 5_000_000 + "{}]"),
        framed(json.dumps({"a": megabyte | {"shape": [10**9, 10**9]}}), bytes(10**6)),
        framed(json.dumps({"a": megabyte | {"data_offsets": [0, 10**77]}}), bytes(10**6)),
        framed(json.dumps(dict.fromkeys(range(45_000), megabyte)), bytes(10**6)),
    ]:
        path.write_bytes(bad)
        assert "cut short" in refusal("eval run")
    path.write_bytes(good)
    os.truncate(path, 200 * 10**9)  # which takes no room on the disk
    assert "damaged" in refusal("eval run")


def test_text_files_past_the_limits_are_refused_quickly(hone, refusal):
    for text, cause in [
        (" " * 1_000_001, "larger than 1.0 MB"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('{"a":[' + "{}," * 300_000 + "{}]}", "over 40,000 objects"),
        (json.dumps({"k" * 500_000: dict.fromkeys(range(40_000), 0)}), "longer than 200"),
    ]:
        (hone.folder / "bad.json").write_text(text)
        assert cause in refusal("train ppo cartpole --config bad.json")
        assert cause in refusal("bench bad.json")
    grid = dict.fromkeys(["n_steps", "batch_size", "n_epochs"], list(range(1, 1000)))  # noqa: RUF024
    rows = [{"agent": "ppo", "env": "CartPole", "settings": grid}]
    (hone.folder / "bad.json").write_text(json.dumps({"rows": rows}))
    assert "10,000" in refusal("bench bad.json")

    log = hone.folder / "run/metrics.jsonl"
    for text, cause in [
        ("[" * 900_000, "line 1: JSON is nested too deeply"),
        ("[" + "{}," * 20_000_000 + "{}]", "line 1: it is longer than 1 MB"),
        ("\n" * 70_000_000 + "x", "line 70000001: JSON is malformed"),
    ]:
        log.write_text(text + "\n")
        assert cause in refusal("plot run -o curve.csv")
    os.truncate(log, 3 * 10**9)
    assert "larger than 2.0 GB" in refusal("plot run -o curve.csv")
    log.rename(hone.folder / "positions.txt")
    positions = "eval random --env TicTacToe --positions positions.txt"
    assert "larger than 20" in refusal(positions)
    (hone.folder / "positions.txt").write_text("\n" * 19_000_000 + "x")
    assert "line 19000001" in refusal(positions)


def test_a_config_cannot_ask_for_more_than_the_machine_has(hone, refusal):
    path = hone.folder / "run/config.json"
    config = json.loads(path.read_text())
    for change, cause in [
        ({"n_steps": 2 * 10**9}, "would take"),
        ({"net_arch": [65536] * 60}, "would take"),
        ({"net_arch": [4] * 1000}, "no more than 64 numbers"),
        ({"env": "./plugin.so"}, "never loads code"),
        ({"format_version": 2}, "format version is '2'"),
    ]:
        path.write_text(json.dumps(config | change))
        assert cause in refusal("resume run")


def test_resume_writes_nothing_outside_its_folder(hone, refusal):
    mine = hone.folder / "mine"
    mine.mkdir()
    (mine / "9000.safetensors").write_text("mine")
    (hone.folder / "run/best.safetensors.partial").symlink_to(mine / "9000.safetensors")
    hone("resume run")
    for name, target in {"monitor.csv": mine / "9000.safetensors", "snapshots": mine}.items():
        path = hone.folder / "run" / name
        path.rename(hone.folder / name)
        path.symlink_to(target)
        assert f"{name}' is a link" in refusal("resume run")
        path.unlink()
    os.mkfifo(hone.folder / "run/monitor.csv")
    assert "special file" in refusal("resume run")
    assert [path.read_text() for path in mine.iterdir()] == ["mine"]
