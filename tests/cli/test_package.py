"""The installed package, after a move: the examples, plug-ins and the tutorial."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from test_released import RELEASED, check_released_run

ROOT = Path(__file__).resolve().parents[2]


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """From CPack's archive, in a folder with a space in its name."""
    folder = tmp_path_factory.mktemp("package")
    build = Path(os.environ.get("HONE_BINARY", "build/bin/hone")).resolve().parents[1]
    shell("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    shell("tar", "-xf", *folder.glob("*.tar.gz"), "-C", folder)
    installed = next(path for path in folder.glob("hone-*") if path.is_dir()).rename(
        folder / "moved hone"
    )
    for path in installed.rglob("*.cmake"):
        assert not re.search(rf"{re.escape(str(ROOT))}(?![\w.-])", path.read_text())
    return installed


def build_examples(examples, prefix, name):
    """From a copy, so that ccache compiles once what two versions of the examples share."""
    folder = prefix.parent / name
    shutil.copytree(examples, folder / "source")
    options = [
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_CXX_FLAGS=-O1 -Wall -Wextra -Werror -Wno-restrict",
        f"-DCMAKE_CXX_COMPILER_LAUNCHER={shutil.which('ccache') or ''}",
    ]
    shell("cmake", "-S", folder / "source", "-B", folder / "build", *options)
    cache = {"CCACHE_BASEDIR": str(folder), "CCACHE_DIR": str(prefix.parent / "ccache")}
    jobs = str(os.cpu_count())
    shell("cmake", "--build", folder / "build", "--parallel", jobs, env=os.environ | cache)
    return folder / "build"


@pytest.fixture(scope="module")
def built(prefix):
    return build_examples(ROOT / "examples", prefix, "examples")


@pytest.fixture
def installed(hone, prefix):
    hone.binary = prefix / "bin/hone"
    return hone


def figures(text):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


def test_each_header_compiles_by_itself(prefix, tmp_path):
    headers = [path for path in prefix.rglob("*.hpp") if "ATen" not in path.read_text()]
    assert len(headers) > 15
    shell("c++", "-std=c++20", "-fsyntax-only", "-I", prefix / "include", "-xc++", *headers)


def test_the_programs_bring_their_presets(installed):
    installed.binary = installed.binary.with_name("hone-ppo")
    assert installed.json("CartPole --out run")["eval"]["mean"] == 500
    used = json.loads((installed.folder / "run/config.json").read_text())
    preset = json.loads((ROOT / "agents/presets/ppo/CartPole-v1.json").read_text())
    assert {key: used[key] for key in preset} == preset


def test_the_program_brings_its_licence_and_the_notices_of_code_inside_it(prefix):
    notices = prefix / "share/doc/hone/licenses"
    assert "the Hone contributors" in (notices / "LICENSE").read_text()
    assert "Niels Lohmann" in (notices / "nlohmann-json3-dev/copyright").read_text()


def test_the_program_brings_mujoco_and_its_notices(installed, prefix):
    installed.needs_mujoco()
    installed("check hopper --steps 100")
    assert re.search(rf"libmujoco\S* => {re.escape(str(prefix))}/", shell("ldd", installed.binary))
    notices = prefix / "share/doc/hone/licenses"
    assert "Apache" in (notices / "mujoco/LICENSE").read_text()
    assert "Farama" in (notices / "gymnasium/LICENSE").read_text()


def test_the_examples_of_release_0_1_build_unchanged_and_learn(installed, prefix):
    old = build_examples(RELEASED / "0.1.0/examples", prefix, "0.1.0")
    installed("check", old / "libhover.so")
    assert figures(shell(old / "engine_loop", cwd=installed.folder))[0] > 0.8
    # Its agent is called pqn, as a built-in one is by now.
    score = figures(shell(old / "new_agent", "steps=3000", cwd=installed.folder))[0]
    assert installed.json("eval runs/pqn")["mean"] == pytest.approx(score, rel=1e-3)
    installed("plot runs/pqn -o old.png")
    installed("record runs/pqn -o old.gif")
    assert "only that program can resume it" in installed.refuses("resume runs/pqn")
    shell(old / "new_agent", "steps=4000", cwd=installed.folder)


@pytest.fixture(scope="module")
def built_0_2(prefix):
    return build_examples(RELEASED / "0.2.0/examples", prefix, "0.2.0")


@pytest.mark.parametrize("name", ["battery", "chase"])
def test_the_plugins_of_release_0_2_build_unchanged_and_open_their_runs(installed, built_0_2, name):
    check_released_run(installed, RELEASED / "0.2.0/plugins" / name, built_0_2 / f"lib{name}.so")


def test_a_box2d_task_trains_until_the_callback_stops_it(installed, built):
    score, steps, distance = figures(shell(built / "train_hover", cwd=installed.folder))
    assert score > 130
    assert steps < 1e6
    assert distance < 0.5
    assert (installed.folder / "hover.png").stat().st_size > 0
    again = installed.json("eval runs/ppo_Hover-v0_1 --env", built / "libhover.so")
    assert again["mean"] == pytest.approx(score, rel=1e-4)


def test_a_board_game_is_learned_and_can_be_played(installed, built):
    assert figures(shell(built / "train_gomoku", cwd=installed.folder))[0] > 0.3
    plugin, run = built / "libgomoku.so", "runs/alphazero_Gomoku_1"
    installed("check", plugin)
    assert installed.json(f"eval {run} --opponent random --episodes 20 --env", plugin)["wins"] > 17
    (installed.folder / "moves").write_text("c3\n")
    with (installed.folder / "moves").open() as moves:
        assert "Second (O) plays" in installed(f"play --opponent {run}", plugin, stdin=moves).stdout


def test_wolves_and_sheep_both_learn_in_a_plugin_with_two_roles(installed, built):
    plugin = built / "libchase.so"
    installed("check", plugin)
    config = ROOT / "examples/chase/ppo.json"
    installed("train ppo --out run --set eval_every=0 --config", config, plugin)

    def returns(wolf, sheep):
        roles = f"--set env.role.wolf={wolf} --set env.role.sheep={sheep}"
        return installed.json(f"eval run --episodes 200 {roles} --env", plugin)["metrics"]

    by_chance = returns("random", "random")
    for who in ("learn", "scripted"):
        assert returns(who, "random")["wolf_return"] > 3 * by_chance["wolf_return"]
        assert returns("random", who)["sheep_return"] > by_chance["sheep_return"] + 1
    files = installed.json("export run -o chase.onnx")["files"]
    assert files == {"wolf": "chase_wolf.onnx", "sheep": "chase_sheep.onnx"}
    wolf, sheep = ((installed.folder / name).read_bytes() for name in files.values())
    installed("export run -o one.onnx --role sheep")
    assert (installed.folder / "one.onnx").read_bytes() == sheep != wolf
    installed("record run -o run.png --player sheep_2 --steps 100 --env", plugin)


def test_a_simulator_keeps_its_main_loop(installed, built):
    assert figures(shell(built / "engine_loop", cwd=installed.folder))[0] > 0.8


def test_a_custom_module_learns_and_loads_only_where_it_is_registered(installed, built):
    assert min(figures(shell(built / "custom_network", cwd=installed.folder))) > 450
    for command in ("eval", "export -o p.onnx"):
        assert "custom_network='gated'" in installed.refuses(command, "runs/ppo_CartPole-v1_1")


def test_a_single_file_ppo_gets_logs_checkpoints_and_plots(installed, built):
    assert len((ROOT / "examples/new_agent.cpp").read_text().splitlines()) < 220

    def train(*words):
        return figures(shell(built / "new_agent", *words, cwd=installed.folder))[0]

    run = "runs/my_ppo_CartPole-v1"
    score = train("CartPole", "steps=40000")
    assert score > 400
    assert installed.json("eval", run)["mean"] == pytest.approx(score, rel=1e-4)
    installed("plot -o loss.png --metric train/loss", run)
    installed("export -o ppo.onnx", run)
    train("CartPole", "steps=42000")
    steps = [line["step"] for line in installed.lines(f"{run}/metrics.jsonl")]
    assert steps == sorted(set(steps))
    assert steps[-1] >= 42_000
    assert train("Pendulum", "steps=100000", "gamma=0.9") > -400  # random actions score -1200


def test_a_plugin_resumes_exactly_once_it_is_named_again(installed, built):
    plugin = built / "libhover.so"
    start = "train sac --steps 1200 --set net_arch=[16] --set env.gravity=7 --set eval_every=0"
    installed(f"{start} --out whole", plugin)
    assert f"--env {plugin}" in installed(f"{start} --out run --stop-at 500", plugin).stdout
    for command in ("resume run", "eval run", "watch run", "record run -o a.png"):
        assert "name its plug-in with --env" in installed.refuses(command)
    assert "was made with 'sac' on 'Hover-v0'" in installed.refuses(
        "resume run --env", built / "libgomoku.so"
    )
    score = installed.json("resume run --env", plugin)["eval"]["mean"]
    assert installed.policy("run") == installed.policy("whole")
    assert installed.json("eval run --env", plugin)["mean"] == score
    installed("record run -o run.gif --steps 5 --env", plugin)

    config = installed.folder / "run/config.json"
    config.write_text(config.read_text().replace("Hover-v0", str(plugin)))
    assert "never loads code" in installed.refuses("eval run")


def test_a_plugin_reports_its_metrics_under_the_options_of_evaluation(installed, built):
    plugin = built / "libhover.so"
    start = "train a2c --steps 500 --out run --set run.info_keywords=distance"
    score = installed.json(f"{start} --set run.eval_env.gravity=1", plugin)["eval"]
    assert set(score["metrics"]) == {"success_rate", "distance"}
    assert installed.lines("run/metrics.jsonl")[-1]["rollout/distance"] > 0
    assert installed.json("eval run --env", plugin) == score
    heavier = installed.json("eval run --set env.gravity=9.8 --env", plugin)
    assert heavier["metrics"]["distance"] != score["metrics"]["distance"]


def test_the_walk_through_the_battery_works_as_written(prefix, built, tmp_path):
    """But for building, which the fixture has done, and the window."""
    page = (ROOT / "docs/battery.md").read_text()
    for name in ("libbattery.so", "battery_rules"):
        shutil.copy(built / name, tmp_path)
    environment = os.environ | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    check, train, _, _, compare = (
        shell("bash", "-ec", f"exec 2>&1\n{code}", cwd=tmp_path, env=environment)
        for code in re.findall(r"```sh\n(.*?)```", page, re.S)
        if not code.startswith(("cmake", "hone watch"))
    )
    assert re.search(r"```text\n(.*?)```", page, re.S)[1] in check
    assert "warning" not in train
    learned, random, usual, informed = map(float, re.findall(r"euros_saved +([-.\d]+)", compare))
    assert random < 0 < usual < 0.85 * informed < learned
    assert all(
        f"| {abs(euros):.2f} |" in page.replace("−", "") for euros in (random, usual, informed)
    )

    with (tmp_path / "days.csv").open() as file:
        hours = list(csv.DictReader(file))
    assert len(hours) == 3 * 24
    assert {row["action_0"] for row in hours if row["obs_0"] in ("18", "19")} == {"2"}
    assert (tmp_path / "euros.png").stat().st_size > 0


def test_a_plugin_keeps_a_name_that_hone_took_after_its_first_release(installed, built):
    code = (built / "libhover.so").read_bytes()
    for name in ("Hopper", "Ant-v5", "CartPole"):
        renamed = code.replace(b"Hover-v0", name.encode().ljust(8, b"\0"))
        (installed.folder / f"lib{name}.so").write_bytes(renamed)
    assert "like a built-in environment" in installed.refuses("check ./libCartPole.so")
    run = installed.json("train a2c ./libHopper.so --steps 50 --out own --set eval_every=0")
    assert run["env"] == "Hopper"
    assert "name its plug-in with --env" in installed.refuses("eval own")
    assert installed.json("eval own --env ./libHopper.so")["mean"] == run["eval"]["mean"]
    namesake = installed.json("describe ppo --env ./libAnt-v5.so")["settings"]
    assert namesake == installed.json("describe ppo")["settings"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('extern "C" const int hone_plugin = 0;', "has plug-in version 0, and this Hone takes"),
        ('extern "C" const long hone_plugin[8] = {2};', "another standard library"),
        ("int other;", "has no HONE_PLUGIN line"),
        ("void absent(); void call() { absent(); }", "undefined symbol"),
    ],
)
def test_a_library_that_is_no_plugin_for_this_hone_is_refused(hone, source, message):
    shell("c++", "-shared", "-fPIC", "-xc++", "-", "-o", hone.folder / "libbad.so", input=source)
    assert message in hone.refuses("train ppo libbad.so")
    assert "No such file" in hone.refuses("check ./libabsent.so")


def test_the_tutorial_works_as_written(prefix, tmp_path):
    """But for installing, which the fixture has done, and the window."""
    page = (ROOT / "docs/tutorial.md").read_text().split("## Write the task")[1]
    environment = os.environ | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    said = ""
    for name, language, code in re.findall(r"(?:as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", page, re.S):
        if name:
            (tmp_path / name).write_text(code)
        elif language == "sh" and not code.startswith("hone watch"):
            said += shell("bash", "-ec", code, cwd=tmp_path, env=environment)
    assert -35 < float(re.search(r"Score: (\S+)", said)[1]) < 0
    assert abs(float(re.search(r"The boat is (\S+) m", said)[1])) < 0.1
