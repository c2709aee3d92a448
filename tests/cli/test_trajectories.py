"""`hone record` into a CSV."""

import math
from itertools import groupby, pairwise
from statistics import mean

import pytest
from test_metrics import ODD_NAME, SHOP, table


def episodes_in(path):
    return [list(rows) for _, rows in groupby(table(path), lambda row: row["episode"])]


@pytest.mark.parametrize("flags", ["", "--stochastic --seed 5"])
def test_the_rows_are_the_episodes_that_eval_plays(hone, run, flags):
    result = hone.json(f"record run -o steps.csv --episodes 3 {flags}")
    episodes = episodes_in(hone.folder / "steps.csv")
    assert result == {"file": "steps.csv", "episodes": 3, "steps": sum(map(len, episodes))}
    returns = [sum(float(row["reward"]) for row in rows) for rows in episodes]
    assert mean(returns) == pytest.approx(hone.json(f"eval run --episodes 3 {flags}")["mean"])
    assert ",".join(episodes[0][0]) == (
        "episode,step,obs_0,obs_1,obs_2,obs_3,value,action_0,reward,terminated,truncated"
    )
    for rows in episodes:
        assert [int(row["step"]) for row in rows] == list(range(len(rows)))
        endings = [int(row["terminated"]) + int(row["truncated"]) for row in rows]
        assert endings == [0] * (len(rows) - 1) + [1]
        assert all(math.isfinite(float(row["value"])) for row in rows)
        # A row's action pushes the cart from that row's observation to the next one's.
        for row, following in pairwise(rows):
            speeds_up = float(following["obs_1"]) > float(row["obs_1"])
            assert row["action_0"] == ("1" if speeds_up else "0")


def test_metrics_are_columns_that_are_empty_where_a_step_lacks_them(gym):
    gym(f"record {SHOP} -o steps.csv --episodes 9 --steps 10 --set env.price=0.5")
    episodes = episodes_in(gym.folder / "steps.csv")
    assert [len(rows) for rows in episodes] == [4, 4, 2]
    names = ["info_euros", "info_wrong", f"info_{ODD_NAME}", "info_is_success"]
    assert list(episodes[0][0])[-5:] == ["truncated", *names]
    for rows in episodes:
        right = 0
        for row in rows:
            right += row["action_0"] == row["obs_0"]
            assert (float(row["info_euros"]), row["value"]) == (right / 2, "")
            assert row["info_is_success"] == (str(int(right >= 3)) if row["step"] == "3" else "")
    assert [(rows[-1]["terminated"], rows[-1]["truncated"]) for rows in episodes[1:]] == [
        ("1", "0"),
        ("0", "1"),
    ]


def test_masks_are_those_that_the_action_was_chosen_under(gym):
    gym("record gym:user_tasks:Chores -o steps.csv")
    first, second = table(gym.folder / "steps.csv")
    assert (first["mask_0"], first["mask_1"]) == ("1", "1")
    assert second[f"mask_{first['action_0']}"] == "0"
    assert second[f"mask_{second['action_0']}"] == "1"


def test_an_endless_episode_is_cut_with_a_warning(gym):
    said = gym("record gym:user_tasks:Coin -o steps.csv --set env.tosses=0").stderr
    assert "cut after 20,000 steps" in said
    rows = table(gym.folder / "steps.csv")
    assert (len(rows), rows[-1]["truncated"]) == (20_000, "1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("CartPole -o a.csv --speed 2", "need a picture"),
        ("CartPole -o a.csv --steps 0", "at least one step"),
        ("CartPole -o a.txt", ".mp4 .csv"),
        ("CartPole -o missing/a.csv", "cannot write"),
        ("TicTacToe -o a.csv", "is a board game"),
    ],
)
def test_what_cannot_be_recorded_is_refused(hone, arguments, message):
    assert message in hone.refuses(f"record {arguments}")
