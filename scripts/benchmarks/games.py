"""Plain search beside OpenSpiel's, and how the tic-tac-toe presets play."""

import math
import tempfile
import time

from benchmarks.common import SEEDS, Contender, Options, Table, peer_process, take_turns

GAMES = 10_000


def open_spiel() -> float:
    """Its C++ search as `hone check` runs Hone's: 1,000 rollouts from the first position."""
    import pyspiel

    game = pyspiel.load_game("connect_four")
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, evaluator, math.sqrt(2), 1000, 1000, False, 0, False)
    state = game.new_initial_state()
    rollouts = 0
    start = time.perf_counter()
    while time.perf_counter() - start < 1:
        rollouts += bot.mcts_search(state).explore_count
    return rollouts / (time.perf_counter() - start)


def search_speed(options: Options) -> Table:
    table = Table(["Rollouts per second", "Hone", "OpenSpiel", "Ratio", "Target"])
    if options.wants(name := "Plain search, Connect Four"):

        def hone() -> float:
            return options.hone.json("check", "ConnectFour")[0]["rollouts_per_second"]

        with peer_process() as process:
            contenders: dict[str, Contender] = {
                "Hone": hone,
                "OpenSpiel": lambda: process.submit(open_spiel).result(),
            }
            rates = take_turns(name, contenders, 5, options)
        ratio = rates.ratio("Hone", "OpenSpiel")
        speeds = [rates.best("Hone"), rates.best("OpenSpiel")]
        table.rows.append([name, *speeds, f"{ratio:.1f}", table.judge("3", ratio >= 3)])
    return table


def tic_tac_toe(options: Options) -> Table:
    header = ["Tic-tac-toe", "Longest training", "Losses to perfect", "Losses to random", "Target"]
    table = Table(header)
    for agent, limit in (("alphazero", 30), ("ddqn", 60), ("ppo", 60)):
        if not options.wants(f"{agent} TicTacToe"):
            continue
        seconds = 0.0
        losses: dict[str, list[int]] = {"perfect": [], "random": []}
        search = ["--simulations", "16"] if agent == "alphazero" else []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as run:
                flags = ["--seed", str(seed), "--out", run]
                result, _ = options.hone.json("train", agent, "TicTacToe", *flags)
                seconds = max(seconds, result["train_seconds"])
                for opponent, counts in losses.items():
                    flags = ["--opponent", opponent, "--episodes", str(GAMES), *search]
                    counts.append(options.hone.json("eval", run, *flags)[0]["losses"])
        met = (
            seconds < limit and max(losses["perfect"]) == 0 and max(losses["random"]) < GAMES / 100
        )
        listed = [", ".join(map(str, counts)) for counts in losses.values()]
        target = table.judge(f"under {limit} s; none; under 1%", met)
        table.rows.append([agent, f"{seconds:.1f} s", *listed, target])
    return table


def run(options: Options) -> list[Table]:
    return [search_speed(options), tic_tac_toe(options)]
