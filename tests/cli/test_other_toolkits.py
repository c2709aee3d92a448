"""The logs and the names of settings that users bring from other toolkits."""

import csv
import json
import re

import pytest

PROGRESS = "time/total_timesteps,note,rollout/ep_rew_mean\n10,{note},{first}\n20,,{last}\n"


def write(hone, name, text=PROGRESS, note="", first=1, last=2):
    path = hone.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.format(note=note, first=first, last=last))


def ends(hone, command, *more):
    """Each line's label, with its last x, its last value and its number of runs."""
    hone(f"plot {command} -o out.csv", *more)
    rows = csv.DictReader((hone.folder / "out.csv").read_text().splitlines())
    return {row["label"]: (float(row["x"]), float(row["mean"]), int(row["runs"])) for row in rows}


def test_quoted_commas_shift_nothing_and_surplus_fields_and_other_separators_are_named(hone):
    write(hone, "a/progress.csv", note='"flat, ""easy"""')
    assert ends(hone, "a") == {"Stable-Baselines3": (20, 2, 1)}
    write(hone, "a/progress.csv", first="#DIV/0!")
    assert "line 2 has '#DIV/0!'" in hone("plot a -o x.csv").stderr
    write(hone, "a/progress.csv", note="flat, easy")
    assert "line 2: expected 3 fields" in hone.refuses("plot a -o x.csv")
    for separator, name in ((";", "semicolons"), ("\t", "tabs")):
        write(hone, "a/progress.csv", PROGRESS.replace(",", separator))
        assert f"separated by {name}" in hone.refuses("plot a -o x.csv")


@pytest.mark.parametrize(
    ("one", "other", "lines"),
    [
        ("ppo", "dqn", 2),
        ("batch_32", "batch_64", 2),
        ("ppo_64", "ppo_256", 2),
        ("seed42-ppo", "seed1234-ppo", 1),
        ("lr0.1/seed1", "lr0.2/seed2", 2),
        ("ppo/CartPole-v0", "ppo/CartPole-v1", 2),
        ("ppo/CartPole-v1_1", "dqn/CartPole-v1_2", 2),
        ("ppo/CartPole-v1_1", "ppo/CartPole-v1_2", 1),
        ("PPO_1", "PPO_12", 1),
        ("td3_seed=0_wide", "td3_seed=1_wide", 1),
        ("sac/0", "sac/1", 1),
    ],
)
def test_logs_without_settings_are_averaged_only_where_their_paths_differ_by_seed(
    hone, one, other, lines
):
    write(hone, f"logs/{one}/progress.csv", last=4)
    write(hone, f"logs/{other}/progress.csv", last=8)
    found = sorted(ends(hone, "logs").values())
    assert found == ([(20, 6, 2)] if lines == 1 else [(20, 4, 1), (20, 8, 1)])
    assert list(ends(hone, "logs --group-by agent").values()) == [(20, 6, 2)]
    assert set(ends(hone, "logs --group-by path")) == {f"logs/{one}", f"logs/{other}"}


def test_monitors_in_one_folder_are_one_run_only_if_they_are_numbered_alike(hone):
    for name, reward in (("env_0", 2), ("env_1", 4), ("eval", 50)):
        write(hone, f"logs/{name}.monitor.csv", f"r,l,t\n{reward},5,{reward}\n")
    assert sorted(ends(hone, "logs").values()) == [(5, 50, 1), (10, 3, 1)]
    write(hone, "logs/deeper/progress.csv")
    assert "'logs/deeper' are left out" in hone("plot logs -o x.csv").stderr


def test_single_files_and_older_column_names_are_read(hone, run):
    write(hone, "old/progress.csv", PROGRESS.replace("total_timesteps", "total timesteps"))
    write(hone, "episodes.csv", "r,l,t\n3,5,1\n5,7,2\n")
    assert list(ends(hone, "old").values()) == [(20, 2, 1)]
    assert list(ends(hone, "old/progress.csv").values()) == [(20, 2, 1)]
    assert list(ends(hone, "episodes.csv").values()) == [(12, 4, 1)]
    assert ends(hone, "run/metrics.jsonl") == ends(hone, "run")


def test_tensorboards_scalars_are_read_in_both_forms_and_damage_is_refused(hone, package):
    writer = package("torch.utils.tensorboard").SummaryWriter(hone.folder / "tb/run")
    writer.add_text("note", "not a number")
    for step in (10, 20):
        writer.add_scalar("charts/episodic_return", step / 4, step)
        writer.add_scalar("tensor", -step, step, new_style=True)
        writer.add_scalar("precise", 0.1, step, new_style=True, double_precision=True)
    writer.close()
    assert ends(hone, "tb") == {"TensorBoard": (20, 5, 1)}
    both = ends(hone, "tb --metric tensor --metric precise")
    assert both == {"tensor": (20, -20, 1), "precise": (20, 0.1, 1)}
    (path,) = (hone.folder / "tb/run").iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    assert ends(hone, "tb --metric precise") == {"TensorBoard": (10, 0.1, 1)}
    path.write_bytes(whole.replace(b"tensor", b"tenser"))
    assert "is damaged" in hone.refuses("plot tb -o x.csv")


def test_panels_share_their_labels(hone):
    for agent in ("ppo", "a2c"):
        for env in ("CartPole", "Acrobot"):
            hone(f"train {agent} {env} --steps 9000 --set final_eval_episodes=1")
    result = hone.json("plot runs -o all.svg --panels --label first --label second")
    assert result["labels"] == ["first", "second"]
    texts = re.findall(r">([^<>]+)</text>", (hone.folder / "all.svg").read_text())
    assert [texts.count(text) for text in ("CartPole-v1", "Acrobot-v1", "first")] == [1, 1, 2]


def test_a_label_stays_text_in_a_table_and_in_a_report(hone, package):
    write(hone, "a/progress.csv")
    for label in ("=1+1", "@SUM(A1)", " +cmd", "-x"):
        assert list(ends(hone, "a", f"--label={label}")) == [f"'{label}"]
    label = "<i>a</i> *b* [c](d) `e` f|g \\| _h_ &amp; ~~i~~ learning_rate"
    row = {"agent": "qtable", "env": "FrozenLake", "label": label, "settings": {"steps": 100}}
    (hone.folder / "s.json").write_text(json.dumps({"seeds": 1, "rows": [row]}))
    hone("bench s.json --out out")
    parser = package("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse((hone.folder / "out/report.md").read_text())
    cells = [[(part.type, part.content) for part in token.children or []] for token in tokens]
    assert [("text", label)] in cells


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("ppo CartPole --set lstm_hidden_size=64", "recurrent_size"),
        ("ppo CartPole --set policy_kwargs.lstm_hidden_size=64", "recurrent_size"),
        ("ppo CartPole --set stats_window_size=10", "run.stats_window_size"),
        ("ppo CartPole --set learning_rate=lin_0.001", "lr_schedule=linear"),
        ("ppo CartPole --set n_timesteps=10", "calls it steps"),
        ("td3 Pendulum --set train_freq=(1,'episode')", "train_freq=1 with gradient_steps=1"),
        ("sac Pendulum --set ent_coef=auto_0.1", "ent_coef_init"),
    ],
)
def test_a_setting_of_stable_baselines3_gets_hones_name_for_it(hone, command, advice):
    assert advice in hone.refuses(f"train {command}")


def test_the_window_of_the_rollout_means_can_be_set(hone):
    hone("train a2c cartpole --steps 2k --set run.stats_window_size=3 --out run")
    episodes = (hone.folder / "run/monitor.csv").read_text().splitlines()[-3:]
    mean = sum(float(line.split(",")[0]) for line in episodes) / 3
    assert hone.lines("run/metrics.jsonl")[-1]["rollout/ep_rew_mean"] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("options", "eps"),
    [("batch_size=50", 2e-4), ("adam_eps=0.5 batch_size=50", 0.5), ("gamma=0.9", 0.01 / 32)],
)
def test_qrdqns_adam_eps_follows_the_batch_size_unless_it_is_set(hone, options, eps):
    changes = " ".join(f"--set {option}" for option in options.split())
    hone(f"train qrdqn cartpole --no-preset --stop-at 0 --out run {changes}")
    assert json.loads((hone.folder / "run/config.json").read_text())["adam_eps"] == eps
