"""Gymnasium tasks as users write them: each trains rightly, or Hone names the cause."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from test_gym import QUICK, is_alive, sets

SHORT = f"--steps 256 --set n_steps=64 {QUICK}"


def task(name):
    return f"gym:user_tasks:{name}"


def episodes_of(hone, run):
    lines = (hone.folder / run / "monitor.csv").read_text().splitlines()[2:]
    return [(float(line.split(",")[0]), int(line.split(",")[1])) for line in lines]


@pytest.mark.parametrize(
    ("agent", "name", "options", "score"),
    [
        ("dqn", "Chores", "", 2),
        ("pqn", "Chores", "n_steps=16", 2),
        ("qrdqn", "Chores", "n_quantiles=4", 2),
        ("ppo", "Chores", "n_steps=64", 2),
        ("ppo", "TwoDials", "n_steps=64", 1),
        ("a2c", "Nested", "learning_rate=0.01", 1),
    ],
)
def test_a_class_that_was_never_registered_trains(gym, agent, name, options, score):
    result = gym.json(f"train {agent} {task(name)} --steps 600 {QUICK}", *sets(options))
    assert result["eval"]["mean"] == score


def test_an_endless_evaluation_speaks_up_saves_the_run_and_gives_way_to_a_signal(gym):
    endless = f"{task('Coin')} --steps 256 --set n_steps=256 --set env.tosses=0"
    process = gym.start(f"train ppo {endless} --out run")
    said = ""
    while "Evaluating: 0 of 5 episodes" not in said or "set env.max_episode_steps" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    # As a crash would leave it.
    shutil.copytree(gym.folder / "run", gym.folder / "crashed")
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Saved after 256 steps" in out

    gym(f"train ppo {endless} --out whole --set env.max_episode_steps=300")
    for run in ("run", "crashed"):
        config = gym.folder / run / "config.json"
        limited = json.loads(config.read_text()) | {"env.max_episode_steps": 300}
        config.write_text(json.dumps(limited))
        assert "Resuming" in gym(f"resume {run} --env {task('Coin')}").stderr
        assert gym.lines(f"{run}/evaluations.jsonl") == gym.lines("whole/evaluations.jsonl")
        assert len(gym.lines(f"{run}/metrics.jsonl")) == 1


def test_global_generators_follow_the_seed_whatever_the_threads_and_pauses(gym):
    start = f"train ppo {task('OwnSpaceCoin')} --steps 900 --set n_steps=31 --set n_envs=3 {QUICK}"
    gym(f"{start} --threads 1 --out one")
    gym(f"{start} --threads 2 --out two --stop-at 300")
    assert "warning" not in gym(f"resume two --env {task('OwnSpaceCoin')}").stderr
    assert gym.policy("one") == gym.policy("two")


def test_instances_that_share_state_fail_the_check_until_each_has_a_process(gym):
    said = gym(f"check {task('GlobalClock')} --steps 40", status=1).stdout
    assert "FAILED  two instances" in said
    assert "env.bridge_process_per_instance=true" in said
    apart = "--set env.bridge_process_per_instance=true"
    gym(f"check {task('GlobalClock')} --steps 40 {apart}")
    gym(f"train ppo {task('GlobalClock')} {SHORT} --set n_envs=4 --threads 1 --out run {apart}")
    assert set(episodes_of(gym, "run")) == {(6, 6)}


def test_a_task_that_exists_once_names_the_setting_and_loses_no_training(gym):
    start = f"train ppo {task('Licensed')} --steps 128 --set n_steps=64"
    assert "env.bridge_single_instance=true" in gym(f"{start} --out run", status=1).stderr
    gym(f"{start} --set env.bridge_single_instance=true --out alone")
    assert gym.policy("run") == gym.policy("alone")


def test_state_that_outlives_a_reset_is_reported_in_training_and_in_resuming(gym):
    said = gym(f"train dqn {task('Levels')} --steps 400 --stop-at 200 --out run {QUICK}").stderr
    assert "played" in said
    assert "set_progress" in said
    assert "not exact" in gym(f"resume run --env {task('Levels')}").stderr


@pytest.mark.parametrize("agent", ["dqn", "a2c"])
def test_a_curriculum_follows_set_progress_and_resumes_exactly(gym, agent):
    start = f"train {agent} {task('Curriculum')} --steps 420 --set env.tosses=7 {QUICK}"
    assert gym.json(f"{start} --out whole")["eval"]["mean"] == 7
    returns = [total for total, _ in episodes_of(gym, "whole")]
    assert returns == pytest.approx([7 * number / 60 for number in range(60)], abs=0.1)
    gym(f"{start} --out run --stop-at 200")
    assert "warning" not in gym(f"resume run --env {task('Curriculum')}").stderr
    assert gym.policy("run") == gym.policy("whole")


@pytest.mark.parametrize(("agent", "options"), [("a3c", "n_workers=2"), ("ppo", "n_envs=3")])
def test_each_environment_of_a_run_gets_the_share_of_the_whole_budget(gym, agent, options):
    start = f"train {agent} {task('Curriculum')} --steps 3000 --set n_steps=20 --out run {QUICK}"
    gym(start, *sets(options))
    shares = [total for total, _ in episodes_of(gym, "run")]
    assert min(shares) == 0
    assert 0.9 < max(shares) <= 1


def test_a_mask_is_announced_and_can_be_turned_off(gym):
    for command in ("describe gym:Taxi-v4", f"train ppo gym:Taxi-v4 {SHORT} --out masked"):
        result = gym(command)
        assert "env.bridge_action_mask=false" in result.stdout + result.stderr
    plain = gym(f"train ppo gym:Taxi-v4 {SHORT} --set env.bridge_action_mask=false --out plain")
    assert "action_mask" not in plain.stderr
    # Only an illegal pick-up or drop-off costs more than 1.
    assert episodes_of(gym, "plain")[0][0] < -200 <= episodes_of(gym, "masked")[0][0]


def first_frame(hone, package, run):
    saved = package("safetensors.numpy").load_file(hone.folder / run / "checkpoint.safetensors")
    return saved["agent.collector.buffer.records"][:12].view("float32").tolist()


def test_a_dict_beside_a_mask_keeps_its_order_but_for_a_run_of_release_0_1(gym, package):
    gym(f"train dqn {task('Unsorted')} --steps 10 --out run {QUICK}")
    assert first_frame(gym, package, "run")[1:] == [7, 8]
    stored = Path(__file__).parents[1] / "released/0.1.0/gym"
    for name, env in (("sorted_keys", "UnsortedKeys-v0"), ("outer_limit", "Skip-v0")):
        shutil.copytree(stored / name, gym.folder / name)
        expected = json.loads((stored / name / "scores.json").read_text())
        assert gym.json(f"eval {name} --env {task(env)}")["mean"] == expected["paused"]
        result = gym(f"resume {name} --json --env {task(env)}")
        assert "not exact" not in result.stderr
        assert json.loads(result.stdout)["eval"]["mean"] == expected["resumed"]
    assert first_frame(gym, package, "sorted_keys")[:2] == [7, 8]
    assert {length for _, length in episodes_of(gym, "outer_limit")} == {8}
    more = f"--steps 10 --set net_arch=[4] --init-from sorted_keys --out next {QUICK}"
    gym(f"train dqn {task('Unsorted')} {more}")
    assert first_frame(gym, package, "next")[:2] == [7, 8]


def test_the_config_of_a_run_of_release_0_1_repeats_it_on_the_same_task(gym):
    stored = Path(__file__).parents[1] / "released/0.1.0/gym/outer_limit/config.json"
    shutil.copy(stored, gym.folder / "whole.json")
    written = {"env": task("Skip-v0"), "steps": 800, "eval_every": 0, "final_eval_episodes": 1}
    (gym.folder / "written.json").write_text(json.dumps(written))
    for name in ("whole", "written"):
        gym(f"train dqn {task('Skip-v0')} --no-preset --config {name}.json --out {name}")
    assert {length for _, length in episodes_of(gym, "whole")} == {8}
    assert 8 not in {length for _, length in episodes_of(gym, "written")}


@pytest.mark.parametrize("agent", ["sac", "td3", "ddpg"])
def test_bounds_that_stand_for_infinity_are_refused(gym, agent):
    assert "finite bounds" in gym(f"train {agent} {task('Huge')}", status=2).stderr
    assert not (gym.folder / "runs").exists()


@pytest.mark.parametrize(("name", "status"), [("OldReset", 2), ("BareReset", 2), ("OldStep", 1)])
def test_another_api_is_told_what_reset_and_step_return(gym, name, status):
    said = gym(f"train ppo {task(name)} {SHORT}", status=status).stderr.splitlines()[-1]
    assert "returns (observation, info)" in said
    assert "returns (observation, reward, terminated, truncated, info)" in said


def test_small_returns_keep_their_digits(gym):
    small = f"train a2c {task('Coin')} --steps 50 --set env.prize=3e-8 --out small"
    assert "e-08 ± " in gym(small).stdout
    assert {total for total, _ in episodes_of(gym, "small")} == {0, 3e-8}


def test_a_table_of_a_million_states_learns_and_is_looked_up(gym):
    start = f"train qtable {task('Rooms')} --steps 2000 --set env.rooms=1000000 --out run"
    assert gym.json(start)["eval"]["mean"] == 20
    assert gym.json(f"eval run --env {task('Rooms')}")["mean"] == 20


@pytest.mark.parametrize("killed", [False, True])
def test_a_simulator_in_a_group_or_session_of_its_own_ends_with_hone(gym, killed):
    steps = "1e9" if killed else "10"
    process = gym.start(f"train dqn {task('Simulated')} --steps {steps} --out run {QUICK}")
    gym.wait_for((gym.folder / "run/policy.safetensors").exists)
    if killed:
        process.kill()
    process.wait(60)
    pids = (gym.folder / "simulators").read_text().split()
    assert len(pids) >= 4
    assert gym.wait_for(lambda: not any(map(is_alive, pids)))
