"""Other people's programs read Hone's files."""

import json

import pytest


def test_tensorboard_reads_every_metric_of_a_resumed_run(hone, package):
    module = package("tensorboard.backend.event_processing.event_accumulator")
    hone("train ppo cartpole --steps 4000 --stop-at 2000 --out run")
    hone("resume run")
    events = module.EventAccumulator(str(hone.folder / "run")).Reload()
    lines = hone.lines("run/metrics.jsonl")
    assert set(events.Tags()["scalars"]) == set(lines[-1]) - {"step"}
    for tag in events.Tags()["scalars"]:
        expected = [(line["step"], pytest.approx(line[tag], 1e-6)) for line in lines if tag in line]
        assert [(event.step, event.value) for event in events.Scalars(tag)] == expected


def test_stable_baselines3_reads_the_episodes(hone, run, package):
    episodes = package("stable_baselines3.common.monitor").load_results(hone.folder / "run")
    assert list(episodes.r) == list(episodes.l)
    assert 4000 - 8 * 500 < episodes.l.sum() <= 4000
    assert episodes.t.is_unique
    logged = hone.lines("run/metrics.jsonl")[-1]["rollout/ep_rew_mean"]
    assert episodes.r.tail(100).mean() == pytest.approx(logged)


def test_safetensors_reads_the_policy_and_the_checkpoint(hone, run, package):
    safetensors = package("safetensors")
    with safetensors.safe_open(hone.folder / "run/policy.safetensors", "numpy") as policy:
        assert policy.get_tensor("actor.layer0.weight").shape == (64, 4)
        assert json.loads(policy.metadata()["policy"])["rule"] == "softmax"
    with safetensors.safe_open(hone.folder / "run/checkpoint.safetensors", "numpy") as checkpoint:
        assert checkpoint.get_tensor("steps") == [4000]


def test_the_band_is_scipys_bootstrap_interval(hone, package):
    stats = package("scipy.stats")
    scores = [3, 41, 15, 9, 26, 5, 35, 8, 97, 32]
    for seed, score in enumerate(scores):
        folder = hone.folder / f"runs/{seed}"
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps({"agent": "a", "env": "e", "seed": seed}))
        line = {"step": 1, "time/time_elapsed": 1, "rollout/ep_rew_mean": score}
        (folder / "metrics.jsonl").write_text(json.dumps(line))
    hone("plot runs -o band.csv")
    low, high = (hone.folder / "band.csv").read_text().splitlines()[1].split(",")[3:5]
    theirs = stats.bootstrap([scores], stats.tmean, method="percentile", rng=0).confidence_interval
    assert (float(low), float(high)) == pytest.approx(tuple(theirs), abs=1.5)


def test_a_real_stable_baselines3_folder_gives_its_own_curve(hone, run, package, reference_dir):
    folder = reference_dir / "sb3_monitor"
    episodes = package("stable_baselines3.common.monitor").load_results(folder)
    assert hone.json("plot -o both.csv run", folder)["labels"] == ["ppo", "Stable-Baselines3"]
    _, step, mean, *_ = (hone.folder / "both.csv").read_text().splitlines()[-1].split(",")
    assert (int(step), float(mean)) == (
        episodes.l.sum(),
        pytest.approx(episodes.r.tail(100).mean()),
    )
