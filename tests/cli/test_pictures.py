"""record and plot, which need no display."""

import json
import subprocess
from xml.etree import ElementTree

import pytest


def probe(path):
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", path]
    stream = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return stream["streams"][0]


def test_each_kind_of_recording_decodes(hone, run):
    for ending, codec in (("png", "png"), ("gif", "gif"), ("mp4", "h264")):
        frames = hone.json("record run --steps 10 --size 400x210 -o", f"a b.{ending}")["frames"]
        stream = probe(hone.folder / f"a b.{ending}")
        assert (stream["codec_name"], stream["width"], stream["height"]) == (codec, 400, 210)
        assert int(stream["nb_read_frames"]) == frames
    assert float(stream["duration"]) == pytest.approx(10 / 50 + 0.6, abs=0.03)


def test_a_gifs_last_frame_is_the_picture_of_that_step(hone, package):
    image, chops = package("PIL.Image"), package("PIL.ImageChops")
    for name in ("a.gif", "a.png"):
        hone(f"record bipedalwalker --steps 40 --size 640x336 -o {name}")
    with image.open(hone.folder / "a.gif") as gif, image.open(hone.folder / "a.png") as png:
        gif.seek(gif.n_frames - 1)
        errors = chops.difference(gif.convert("RGB"), png.convert("RGB")).convert("L").histogram()
    assert sum(errors[:8]) > 0.999 * sum(errors)


def test_each_kind_of_chart_is_written_and_odd_names_stay_text(hone, run):
    label = "<b>a & ж</b> 学习"
    for ending in ("svg", "png", "pdf"):
        hone(f"plot run -o chart.{ending} --size 600x300 --smooth 3 --label", label, "--title", "T")
    texts = [node.text for node in ElementTree.parse(hone.folder / "chart.svg").iter()]
    assert {label, "T", "Environment steps"} <= set(texts)
    assert probe(hone.folder / "chart.png")["width"] == 600
    assert (hone.folder / "chart.pdf").read_bytes().startswith(b"%PDF")


def test_bad_input_names_its_cause(hone, run):
    hone("train ppo cartpole --stop-at 0 --out empty")
    cases = {
        "record run -o a.avi": "unknown file type",
        "record run -o absent/a.png": "No such file or directory",
        "record run -o a.png --size 5": "WIDTHxHEIGHT",
        "record cartpole -o a.png --best": "need a run folder",
        "record cartpole -o a.gif --steps 0": "at least one step",
        "record cartpole -o a.png --speed 2": "need a GIF or MP4",
        "record empty -o a.png --at 5": "has no snapshots",
        "plot run -o a.jpg": "unknown file type",
        "plot run -o run/config.json/a.svg": "Not a directory",
        "plot run -o a.svg --metric train/value_los": "did you mean 'train/value_loss'?",
        "plot run -o a.svg --group-by sed": "did you mean 'seed'?",
        "plot empty -o a.svg": "empty run",
        "plot absent -o a.svg": "does not exist",
    }
    for command, cause in cases.items():
        assert cause in hone.refuses(command), command

    hone.environment["PATH"] = "/nowhere"
    assert "ffmpeg: it is not installed" in hone.refuses("record run -o a.mp4")
    (hone.folder / "fonts.conf").write_text("<fontconfig><cachedir>/tmp</cachedir></fontconfig>")
    hone.environment["FONTCONFIG_FILE"] = str(hone.folder / "fonts.conf")
    assert "no font is installed" in hone.refuses("plot run -o a.png")
    assert "no font is installed" in hone.refuses("record run -o a.gif")
