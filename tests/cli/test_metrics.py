"""A task's own metrics, evaluation under other options, and signals for learning only."""

import csv
import json
import re
import subprocess
import sys
from statistics import mean

import pytest
from test_bench import TUNE
from test_gym import QUICK, sets

SHOP = "gym:metric_tasks:Shop"
ODD_NAME = '=SUM(1,"<b>é")'


def table(path, skip=0):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()[skip:]))


def logs_of(hone, run):
    points = [
        {tag: value for tag, value in point.items() if not tag.startswith("time/")}
        for point in hone.lines(f"{run}/metrics.jsonl")
    ]
    episodes = [row | {"t": ""} for row in table(hone.folder / run / "monitor.csv", 1)]
    return points, episodes, hone.lines(f"{run}/evaluations.jsonl")


def check_shop_logs(hone, run, episodes):
    """Each episode has its own metrics, and the means are those of the last 100."""
    points, rows, _ = logs_of(hone, run)
    returns = [float(row["r"]) for row in rows]
    assert len(returns) >= episodes
    assert len(set(returns)) > 2
    assert [float(row["euros"]) for row in rows] == returns
    assert points[-1]["rollout/euros"] == pytest.approx(mean(returns[-100:]))
    assert points[-1]["rollout/success_rate"] == pytest.approx(mean(r >= 3 for r in returns[-100:]))


@pytest.mark.parametrize(
    ("agent", "options"), [("a2c", "n_envs=3"), ("dqn", "net_arch=[8]"), ("a3c", "n_workers=2")]
)
def test_each_kind_of_collector_logs_the_last_steps_metrics(gym, agent, options):
    start = f"train {agent} {SHOP} --steps 600 --out run --set run.info_keywords=[euros] {QUICK}"
    gym(start, *sets(options))
    check_shop_logs(gym, "run", 140)


def test_metrics_resume_exactly_and_reach_evaluation_and_charts_as_text(gym):
    start = f"train a2c {SHOP} --steps 400 --set log_every=50 --set eval_every=200"
    names = ["--set", "run.info_keywords=" + json.dumps(["euros", ODD_NAME])]
    score = gym.json(f"{start} --out whole", *names)["eval"]
    gym(f"{start} --out run --stop-at 230", *names)
    assert "warning" not in gym(f"resume run --env {SHOP}").stderr
    assert logs_of(gym, "run") == logs_of(gym, "whole")

    points, episodes, evaluations = logs_of(gym, "run")
    assert list(episodes[0]) == ["r", "l", "t", "euros", "'" + ODD_NAME]
    returns = evaluations[-1]["returns"]
    assert evaluations[-1]["metrics"]["euros"] == returns
    assert points[-1][f"eval/{ODD_NAME}"] == pytest.approx(mean(returns))
    assert points[-1]["eval/success_rate"] == pytest.approx(mean(r >= 3 for r in returns))
    assert list(score["metrics"]) == ["success_rate", "euros", ODD_NAME]
    assert score["metrics"]["euros"] == score["mean"]
    assert gym.json(f"eval run --env {SHOP}") == score
    other = gym.json(f"eval run --env {SHOP} --set run.info_keywords=wrong")["metrics"]
    assert other["wrong"] == pytest.approx(4 - score["mean"])

    for source in ("run", "run/monitor.csv"):
        gym(f"plot {source} --metric rollout/euros -o euros.csv")
        charted = float(table(gym.folder / "euros.csv")[-1]["mean"])
        assert charted == pytest.approx(points[-1]["rollout/euros"], abs=1e-4)
    gym("plot run -o odd.svg --metric", f"rollout/{ODD_NAME}")
    assert "&lt;b&gt;" in (gym.folder / "odd.svg").read_text(encoding="utf-8")


def test_a_monitor_of_stable_baselines3_gives_its_success_rate(hone):
    (hone.folder / "monitor.csv").write_text(
        '#{"t_start": 0}\nr,l,t,is_success,who\n1,5,1,True,a\n1,5,2,False,b\n1,5,3,,c\n'
    )
    hone("plot monitor.csv --metric rollout/success_rate -o rate.csv")
    assert [float(row["mean"]) for row in table(hone.folder / "rate.csv")] == [1, 0.5, 0.5]


def test_a_keyword_that_the_task_lacks_is_named_once_beside_those_that_it_has(gym):
    said = gym(f"train a2c {SHOP} --steps 40 --out run --set run.info_keywords=euro,note").stderr
    assert said.count("no finite number for 'euro'") == 1
    assert said.count("no finite number for 'note'") == 1
    assert "has 'euros', 'wrong'" in said
    points, episodes, _ = logs_of(gym, "run")
    assert {row["euro"] for row in episodes} == {""}
    assert "rollout/euro" not in points[-1]


def test_a_task_without_metrics_logs_none(hone, run):
    assert "metrics" not in run["eval"]
    assert "success" not in (hone.folder / "run/metrics.jsonl").read_text()
    assert list(table(hone.folder / "run/monitor.csv", 1)[0]) == ["r", "l", "t"]


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole", "run.info_keywords=a,a", "'a' twice"),
        ("CartPole", "run.info_keywords=a,", "a name is 1 to 100 bytes"),
        ("CartPole", "run.info_keywords=r", "one of Hone's own figures"),
        ("CartPole", "run.info_keywords=success_rate", "logged unasked"),
        ("CartPole", "info_keywords=a", "Hone calls it run.info_keywords"),
        ("CartPole", "run.score_metric=a", "those do not have 'a'"),
        ("CartPole", "run.score_direction=minimize", "no effect without run.score_metric"),
        ("TicTacToe", "run.score_metric=success_rate", "a board game reports no metrics"),
        ("Pendulum", "run.eval_env.gg=1", "run.eval_env.gg: unknown setting 'env.gg'"),
        ("Pendulum", "run.eval_env.g=heavy", "run.eval_env.g: env.g takes a number"),
        ("DeepSea", "run.eval_env.size=4", "in evaluation, the policy maps"),
        ("TicTacToe", "run.eval_env.opponent=random", "env.eval_opponents"),
    ],
)
def test_bad_settings_are_refused_before_any_work(hone, env, options, message):
    assert message in hone.refuses(f"train ppo {env}", *sets(options))


def test_a_metric_scores_a_sweep(gym):
    settings = {"steps": 20, "eval_every": 0, "final_eval_episodes": 10, "log_every": 10}
    cost = {
        "run.info_keywords": ["euros", "wrong"],
        "run.score_metric": "euros",
        "run.score_direction": "minimize",
        "env.price": [1, 100],
    }
    rows = [
        {"agent": "a2c", "env": SHOP, "settings": settings | cost, "reference": 5},
        {"agent": "a2c", "env": "CartPole", "settings": {"run.score_metric": "success_rate"}},
    ]
    rows[1]["settings"] |= settings
    (gym.folder / "sweep.json").write_text(json.dumps({"seeds": 1, "rows": rows}))
    cheap, dear, silent = json.loads(gym("bench sweep.json --json", status=1).stdout)["rows"]
    assert dear["score"] == pytest.approx(100 * cheap["score"])
    assert (cheap["passed"], dear["passed"], cheap["pass_mark"]) == (True, False, 5.1)
    assert cheap["score_metric"] == "euros"
    assert "'success_rate'" in silent["runs"][0]["error"]
    gym("plot -o price.csv --x env.price", cheap["runs"][0]["run"], dear["runs"][0]["run"])
    charted = [float(row["mean"]) for row in table(gym.folder / "price.csv")]
    assert charted == pytest.approx([cheap["score"], dear["score"]])


def test_a_metric_scores_tuning(gym, package):
    package("optuna")
    (gym.folder / "space.json").write_text('{"env.price": {"low": 1.0, "high": 9.0}}')
    command = [sys.executable, TUNE, "a2c", SHOP, "--hone", gym.binary, "-o", "best.json"]
    command += ["--space", "space.json", "--seeds", "1", "--stages", "1", "--trials", "3"]
    command += sets("steps=5 run.info_keywords=euros run.score_metric=euros")
    command += sets("run.score_direction=minimize final_eval_episodes=10")
    done = subprocess.run(
        command, cwd=gym.folder, env=gym.environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    trials = re.findall(r"value: (\S+) and parameters: {'env.price': (\S+)}", done.stderr)
    assert len({value for value, _ in trials}) == 3
    best = json.loads((gym.folder / "best.json").read_text())
    assert best["env.price"] == min(float(price) for _, price in trials)


def test_evaluation_takes_other_options_and_changes_nothing_that_is_learned(hone):
    start = "train a2c Pendulum --steps 400 --set env.g=3 --set env.max_episode_steps=50"
    usual = hone.json(f"{start} --out usual")["eval"]
    hone(f"{start} --set run.eval_env.max_episode_steps=7 --out run --stop-at 200")
    score = hone.json("resume run")["eval"]
    assert hone.policy("run") == hone.policy("usual")
    points, episodes, _ = logs_of(hone, "run")
    assert (points[-1]["eval/mean_ep_length"], episodes[0]["l"]) == (7, "50")
    assert score == hone.json("eval run") == hone.json("eval usual --set env.max_episode_steps=7")
    assert hone.json("eval run --set env.max_episode_steps=50") == usual


def test_evaluation_gives_a_gymnasium_task_other_arguments(gym):
    start = f"train a2c {SHOP} --steps 40 --set run.info_keywords=euros"
    score = gym.json(f"{start} --set run.eval_env.price=3 --out run")["eval"]
    assert score["metrics"]["euros"] == pytest.approx(3 * score["mean"])
    assert all(float(row["euros"]) == float(row["r"]) for row in logs_of(gym, "run")[1])
    assert "in evaluation" in gym.refuses(f"{start} --set run.eval_env.options=3")


@pytest.mark.parametrize("agent", ["dqn", "a2c"])
def test_agents_learn_from_the_signal_while_logs_keep_the_true_episode(gym, agent):
    lives = "gym:metric_tasks:Lives"
    start = f"train {agent} {lives} --steps 1200 --set learning_rate=0.002 --set eval_episodes=20"
    assert gym.json(f"{start} --out whole")["eval"]["mean"] == 0
    points, episodes, _ = logs_of(gym, "whole")
    assert {row["l"] for row in episodes} == {"6"}
    assert {float(row["r"]) for row in episodes} >= {0, 10, 20}
    # Without the endings, the first step's value would be nearly 6.
    assert points[-1]["eval/predicted_value"] == pytest.approx(1, abs=0.2)
    gym(f"{start} --out run --stop-at 500")
    assert "warning" not in gym(f"resume run --env {lives}").stderr
    assert gym.policy("run") == gym.policy("whole")
