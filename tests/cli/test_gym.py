"""Gymnasium's environments, through the bridge."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

ECHO = "gym:gym_tasks:Echo-v0"
COUNTER = "gym:gym_tasks:Counter-v0"
FAULTY = "gym:gym_tasks:Faulty-v0"
QUICK = "--set eval_every=0 --set final_eval_episodes=5"
# With a higher rate and no entropy bonus, some seeds settle on a wrong action for one of the cues.
LEARN = (
    "--steps 6000 --set n_envs=4 --set n_steps=32 --set gamma=0 --set learning_rate=0.001"
    f" --set ent_coef=0.05 {QUICK}"
)


def sets(options):
    return [word for option in options.split() for word in ("--set", option)]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def leaves_no_process(hone):
    pids = (hone.folder / "pids").read_text().split()
    return hone.wait_for(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize(
    ("options", "observation"),
    [
        ("env.obs=box env.action=box norm_obs=true", "Box(2 x 2)"),
        ("env.obs=discrete env.action=multi", "Discrete(3)"),
        ("env.obs=multi env.mask=method", "MultiDiscrete(3, 2)"),
        ("env.obs=binary env.action=multi env.mask=info", "Box(3)"),
        ("env.obs=tuple env.action=fine", "Dict(0: Discrete(3), 1: Box(2))"),
        ("env.obs=shades env.action=whole", "Box(3 x 6 x 8)"),
        ("env.obs=dict env.mask=observation", "Dict(a: Discrete(3), b.c: Box(2))"),
        ("env.obs=image conv_channels=[4]", "Bytes(3 x 6 x 8)"),
    ],
)
def test_each_kind_of_space_is_learned(gym, options, observation):
    assert gym.json(f"train ppo {ECHO} {LEARN}", *sets(options))["eval"]["mean"] == 10
    own = " ".join(option for option in options.split() if option.startswith("env."))
    assert f": {observation} to " in gym(f"check {ECHO} --steps 30", *sets(own)).stdout


def test_a_builtin_policy_scores_the_same_in_gymnasium(gym):
    assert gym.json("train ppo CartPole --out run")["eval"]["mean"] == 500
    assert gym.json("eval run --env gym:CartPole-v1 --episodes 4")["mean"] == 500
    described = gym.json("describe gym:CartPole-v1")
    assert (described["max_episode_steps"], described["reward_threshold"]) == (500, 475)
    assert "the policy maps" in gym.refuses("eval run --env gym:Pendulum-v1")


def test_workers_and_pauses_change_no_bit(gym):
    start = f"train dqn gym:CartPole-v1 --steps 1500 --set n_envs=3 {QUICK}"
    gym(f"{start} --threads 1 --out whole")
    gym(f"{start} --threads 2 --out paused --stop-at 700")
    assert "not exact" not in gym("resume paused").stderr
    assert gym.policy("paused") == gym.policy("whole")


def test_a_time_limit_past_32_bits_is_as_good_as_none(gym):
    assert gym.json("describe gym:gym_tasks:Endless-v0")["max_episode_steps"] == 2**31 - 1


@pytest.mark.parametrize(
    ("options", "length"), [("", 7), ("env.max_episode_steps=9", 9), ("env.cut_at=3", 3)]
)
def test_replay_holds_the_final_observation_of_a_cut_episode(gym, package, options, length):
    gym(f"train dqn {COUNTER} --steps 100 --out run --set env.reward=2 {QUICK}", *sets(options))
    episodes = (gym.folder / "run/monitor.csv").read_text().splitlines()[2:]
    assert {tuple(map(float, line.split(",")[:2])) for line in episodes} == {(2 * length, length)}
    saved = package("safetensors.numpy").load_file(gym.folder / "run/checkpoint.safetensors")
    (finals,) = (array for name, array in saved.items() if name.endswith(".finals"))
    assert finals.view("float32").tolist() == [length] * len(episodes)


def test_a_nested_object_arrives_as_a_dict(gym):
    for reward in ([3], [3, 4]):
        (gym.folder / f"{len(reward)}.json").write_text(
            json.dumps({"env.more": {"reward": reward}})
        )
    start = f"train dqn {COUNTER} --steps 10 {QUICK} --config"
    assert gym.json(start, "1.json")["eval"]["mean"] == 21
    assert "not one number" in gym(start, "2.json", status=1).stderr


def test_a_task_that_cannot_draw_here_still_passes_its_check(gym):
    result = gym(f"check {COUNTER} --steps 20")
    assert "drawing is untested" in result.stderr
    assert "drawing" not in result.stdout


def test_frames_are_recorded_the_right_way_up(gym, package):
    gym(f"record {ECHO} -o frame.png --no-panel --size 400x300")
    picture = package("PIL.Image").open(gym.folder / "frame.png").convert("RGB")
    assert sorted(picture.getpixel((200, 80))) == [0, 0, 255]
    assert picture.getpixel((200, 220)) == (0, 0, 0)


def test_a_run_folder_never_imports_a_module_by_itself(gym):
    said = gym(f"train ppo {COUNTER} --stop-at 0 --out run {QUICK}").stdout
    assert f"resume run --env {COUNTER}" in said
    (gym.folder / "imported").unlink()
    for command in ("resume run", "eval run", "watch run", "record run -o a.png"):
        assert "name it again with --env" in gym.refuses(command)
    assert "was made with" in gym.refuses("resume run --env CartPole")
    gym(f"eval run --env {COUNTER}")
    assert (gym.folder / "imported").exists()


def test_files_in_the_current_folder_do_not_pass_for_packages(gym):
    for name in ("gymnasium", "numpy", "socket", "json"):
        (gym.folder / f"{name}.py").write_text("raise SystemExit(7)")
    gym("check gym:CartPole-v1 --steps 20")


def test_a_bench_takes_a_module(gym):
    row = {"agent": "dqn", "env": COUNTER, "settings": {"steps": 200, "env.reward": [1, 2]}}
    (gym.folder / "mine.json").write_text(json.dumps({"seeds": 1, "rows": [row]}))
    assert [row["score"] for row in gym.json("bench mine.json")["rows"]] == [7, 14]


def test_printing_stays_out_of_the_json(gym):
    (gym.folder / "fault").write_text("print")
    result = gym(f"train dqn {FAULTY} --steps 400 --json {QUICK}")
    assert json.loads(result.stdout)["steps"] == 400
    assert "from Python\nfrom C\n" in result.stderr
    assert leaves_no_process(gym)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", "ValueError: the reactor is hot"),
        ("sleep", "timed out after 8 s"),
        ("die", "ended by signal 6"),
        ("exit", "exited with status 3"),
        ("nan", "an observation that is NaN"),
        ("shape", "shape (2,), and its space has (1,)"),
    ],
)
def test_a_fault_is_named_and_the_run_resumes_exactly(gym, fault, message):
    start = f"train dqn {FAULTY} --steps 400 --set log_every=100 {QUICK}"
    start += " --set checkpoint_seconds=0.005 --set env.worker_timeout=8"
    gym(f"{start} --out whole")
    (gym.folder / "fault").write_text(fault)
    said = gym(f"{start} --out run", status=1).stderr
    assert message in said.splitlines()[-1]
    assert ("Traceback" in said) == (fault == "raise")
    assert leaves_no_process(gym)
    (gym.folder / "fault").unlink()
    gym(f"resume run --env {FAULTY}")
    assert gym.policy("run") == gym.policy("whole")


def test_a_hanging_worker_goes_when_hone_is_killed(gym):
    (gym.folder / "fault").write_text("hang")
    process = gym.start(f"train dqn {FAULTY} {QUICK}")
    gym.wait_for((gym.folder / "pids").exists)
    process.kill()
    assert leaves_no_process(gym)


def test_ctrl_c_at_a_terminal_passes_the_workers_by(gym):
    process = gym.start(f"train dqn {COUNTER} --steps 1e9 --out run {QUICK}", process_group=0)
    metrics = gym.folder / "run/metrics.jsonl"
    gym.wait_for(lambda: metrics.exists() and metrics.stat().st_size > 0)
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130, err
    assert "Saved after" in out
    assert "Traceback" not in err


def test_bad_input_names_its_cause(gym):
    assert "Nowhere" in gym.refuses("train ppo gym:Nowhere-v0")
    assert "No module named 'absent'" in gym.refuses("train ppo gym:absent:Task-v0")
    assert "observation space is not supported: Text" in gym.refuses(
        f"train ppo {ECHO} --set env.obs=text"
    )
    assert (
        "gravty"
        in gym("check gym:CartPole-v1 --set env.gravty=1", status=2).stderr.splitlines()[-1]
    )
    gym.environment["HONE_PYTHON"] = "no-such-python"
    assert "set HONE_PYTHON" in gym.refuses("check gym:CartPole-v1")


def test_a_python_without_gymnasium_is_named(hone, tmp_path_factory):
    bare = tmp_path_factory.mktemp("bare") / "python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare.chmod(0o755)
    hone.environment["HONE_PYTHON"] = str(bare)
    assert "No module named 'gymnasium'" in hone.refuses("train ppo gym:CartPole-v1")
