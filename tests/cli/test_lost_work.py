"""No command overwrites what was learned, and a run fits the machine that it trained on."""

import json
import os
import resource
import shutil

import pytest

QUICK = "--set eval_every=0 --set final_eval_episodes=1"


@pytest.mark.parametrize("kept", ["policy.safetensors", "best.safetensors", "snapshots"])
def test_a_run_that_was_copied_without_its_checkpoint_is_not_started_again(hone, run, kept):
    shutil.copytree(hone.folder / "run", hone.folder / "copy")
    for path in (hone.folder / "copy").iterdir():
        if path.name not in ("config.json", kept):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "--init-from" in hone.refuses("resume copy")


def test_a_finished_policy_is_not_taken_back_to_an_earlier_checkpoint(hone):
    hone("train ppo cartpole --steps 2k --stop-at 400 --out run")
    early = (hone.folder / "run/checkpoint.safetensors").read_bytes()
    hone("resume run")
    (hone.folder / "run/checkpoint.safetensors").write_bytes(early)
    assert "--init-from" in hone.refuses("resume run")


def test_policies_from_after_the_checkpoint_are_kept_until_the_run_has_finished(hone):
    hone("train ppo cartpole --steps 30k --stop-at 0 --out run")
    first = (hone.folder / "run/checkpoint.safetensors").read_bytes()
    score = hone.json("resume run --stop-at 20k")["eval"]["mean"]
    # As kill -9 leaves it.
    (hone.folder / "run/checkpoint.safetensors").write_bytes(first)
    result = hone("resume run --stop-at 1 --json")
    assert "run/before-resume" in result.stderr
    assert json.loads(result.stdout)["eval"]["mean"] < score
    assert hone.json("eval run/before-resume")["mean"] == score
    hone("eval run/before-resume --best")
    hone("resume run")
    assert not (hone.folder / "run/before-resume").exists()


def test_an_edited_policy_outlasts_any_number_of_resumes(hone, package):
    safetensors = package("safetensors.numpy")
    hone("train ppo cartpole --steps 30k --stop-at 0 --out run")
    path = hone.folder / "run/policy.safetensors"
    edits = []
    for stop in (1, 3000, 5000):
        with package("safetensors").safe_open(path, "np") as stored:
            metadata = stored.metadata() | {"checksum": "none"}
        arrays = safetensors.load_file(path)
        arrays["actor.head0.bias"] = arrays["actor.head0.bias"] + 1
        safetensors.save_file(arrays, path, metadata)
        edits.append(path.read_bytes())
        hone(f"resume run --stop-at {stop}")
    hone("resume run")
    folders = ["before-resume-1", "before-resume-2", "before-resume"]
    assert [(path.parent / name / path.name).read_bytes() for name in folders] == edits


def test_a_bench_goes_on_with_the_defaults_of_the_release_that_began_it(hone):
    settings = {"steps": 10, "batch_size": 8, "n_quantiles": 2, "final_eval_episodes": 1}
    row = {"agent": "qrdqn", "env": "FrozenLake", "settings": settings}
    (hone.folder / "s.json").write_text(json.dumps({"seeds": 1, "rows": [row]}))
    hone("bench s.json --out out")
    (config,) = hone.folder.glob("out/*/*/*/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"adam_eps": 0.01 / 32}))
    hone("bench s.json --out out --seeds 2")
    configs = [json.loads(path.read_text()) for path in hone.folder.glob("out/*/*/*/config.json")]
    assert [stored["adam_eps"] for stored in configs] == [0.01 / 32] * 2


@pytest.mark.parametrize("agent", ["ppo", "a2c"])
def test_a_pixel_run_from_before_shared_extractors_keeps_its_network(hone, agent):
    settings = {"steps": 10, "conv_channels": [2], "final_eval_episodes": 1}
    row = {"agent": agent, "env": "Catch", "settings": settings}
    apart = row | {"settings": settings | {"share_features_extractor": False}}
    (hone.folder / "s.json").write_text(json.dumps({"seeds": 1, "rows": [apart]}))
    hone("bench s.json --out out")
    (config,) = hone.folder.glob("out/*/*/*/config.json")
    stored = json.loads(config.read_text())
    del stored["share_features_extractor"]
    config.write_text(json.dumps(stored))

    def shares(flags, out):
        hone(f"train ppo Catch --steps 10 --set conv_channels=[2] {flags} --out {out}")
        made = json.loads((hone.folder / out / "config.json").read_text())
        return made["share_features_extractor"]

    assert shares("", "new")
    assert agent != "ppo" or not shares(f"--config {config}", "copy")
    assert not shares(f"--init-from {config.parent}", "heir")
    (hone.folder / "s.json").write_text(json.dumps({"seeds": 2, "rows": [row]}))
    hone("bench s.json --out out")


def test_torch_threads_choose_the_torch_backend(hone):
    start = f"train dqn Catch --steps 10 {QUICK}"
    assert hone.json(f"{start} --out one")["backend"] == "fused"
    assert hone.json(f"{start} --set torch_threads=2 --out two")["backend"] == "torch"
    assert "torch_threads" in hone.refuses(f"{start} --set torch_threads=2 --backend fused")


def test_a_finished_run_has_nothing_to_do_until_it_gets_more_steps(hone, run):
    before = hone.files()
    result = hone("resume run --json")
    assert "nothing to do" in result.stderr
    assert json.loads(result.stdout) == run
    assert hone.files() == before
    assert hone.json("resume run --steps 0.005M")["steps"] == 5000


def test_a_chart_never_replaces_a_log(hone, run):
    assert "would replace a log" in hone.refuses("plot run -o run/monitor.csv")


def test_a_run_resumes_under_a_memory_limit_that_it_trained_under(hone):
    """The limit leaves room for the replay buffer and half as much again."""
    frame_bytes, steps = 84 * 84, 70_000
    start = f"train dqn Catch --no-preset {QUICK} --set env.rows=84 --set env.columns=84"
    start += " --threads 1 --set conv_channels=[] --set net_arch=[] --set learning_starts=1M"
    small = hone.start(f"{start} --steps 1e9 --set buffer_size=10 --out small")
    hone.wait_for((hone.folder / "small/policy.safetensors").exists)
    with open(f"/proc/{small.pid}/statm") as sizes:  # noqa: PTH123
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + frame_bytes * steps * 3 // 2
    small.kill()

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

    hone(f"{start} --steps {steps} --set buffer_size={steps} --out run", preexec_fn=cap)
    assert "not exact" not in hone(f"resume run --steps {steps + 8}", preexec_fn=cap).stderr
    shutil.rmtree(hone.folder / "run")


def test_an_edited_policy_loads_once_it_says_that_it_has_no_checksum(hone, run, package):
    safetensors, arrays = package("safetensors"), package("safetensors.numpy")
    path = hone.folder / "run/policy.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    weights = {name: array.copy() for name, array in arrays.load_file(path).items()}
    weights["actor.head0.bias"][0] += 100
    arrays.save_file(weights, path, metadata)
    assert '"checksum": "none"' in hone.refuses("eval run")
    arrays.save_file(weights, path, metadata | {"checksum": "none"})
    assert hone.json("eval run")["mean"] < 12
    assert "--init-from" in hone.refuses("resume run --steps 5000")
    path.write_bytes(path.read_bytes()[:-4])
    assert "damaged" in hone.refuses("eval run")


def test_more_threads_than_cores_get_a_warning(hone):
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    start = f"train dqn Catch --steps 10 {QUICK}"
    assert "8 threads share 1 core" in hone(f"{start} --threads 8", preexec_fn=pin).stderr
    assert "warning" not in hone(start, preexec_fn=pin).stderr


def test_a_slurm_jobs_memory_and_cores_count_and_its_interactive_shell_is_no_launch(hone):
    hone.environment |= {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "SLURM_TASK_PID": "1"}
    hone.environment |= {"SLURM_PTY_PORT": "1", "PMI_SIZE": "4", "PMI_RANK": "0"}
    hone.environment |= {"SLURM_MEM_PER_NODE": "100", "SLURM_CPUS_ON_NODE": "1"}
    hone("--version")
    assert "share 1 core" in hone(f"train ppo cartpole --steps 1 --threads 2 {QUICK}").stderr
    assert "104.9 MB of memory" in hone.refuses("train dqn cartpole --set buffer_size=10M")


def test_a_log_gets_a_line_long_before_the_first_tenth(hone):
    process = hone.start("train ppo cartpole --steps 1e12")
    assert process.stderr.readline().startswith("Training")
    assert process.stderr.readline().startswith("0%")
