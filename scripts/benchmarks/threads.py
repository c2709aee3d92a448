"""What a second core gains, and that the default thread count never costs much."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from benchmarks.common import Job, Options, Table, take_turns
from benchmarks.sizes import PIXEL_DQN, SAC
from benchmarks.training import PENDULUM_SAC, SMALL, ZOO_DQN, ZOO_LANDER

LANDER = Job("ppo", "LunarLander-v3", 65_536, ZOO_LANDER)
A3C = Job("a3c", "LunarLander-v3", 60_000)
JOBS = {
    "PPO, lander": LANDER,
    "A2C, lander, 2 environments": Job("a2c", "LunarLander-v3", 40_000, {"n_envs": 2}),
    "PPO, CartPole, 8 environments": Job("ppo", "CartPole-v1", 65_536, {"n_envs": 8}),
    "SAC, 64-64, batch 100": Job("sac", "Pendulum-v1", 3000, SMALL | PENDULUM_SAC),
    "SAC, defaults": replace(SAC, steps=300),
    "DQN, CartPole, Zoo": Job("dqn", "CartPole-v1", 5120, ZOO_DQN),
    "DQN, pixels": replace(PIXEL_DQN, steps=250),
    "PPO, CartPole, torch": Job("ppo", "CartPole-v1", 4096, {"backend": "torch"}),
}
ROUNDS = 5


def run(options: Options) -> list[Table]:
    table = Table(["Threads", "Steps per second", "Against", "Ratio", "Target"])
    policies: set[str] = set()

    def rate(job: Job, *flags: str, copies: int = 1) -> float:
        with ThreadPoolExecutor(copies) as pool:
            outcomes = list(pool.map(lambda _: options.hone.train(job, *flags), range(copies)))
        policies.update(outcome.policy_hash for outcome in outcomes)
        return min(outcome.rate for outcome in outcomes)

    def compare(name: str, many: partial[float], one: partial[float], target: float) -> None:
        if not options.wants(name):
            return
        policies.clear()
        rates = take_turns(name, {"many": many, "one": one}, ROUNDS, options)
        if many.args[0].agent != "a3c" and len(policies) != 1:
            raise RuntimeError(f"{name}: the policy depends on the thread count")
        ratio = rates.ratio("many", "one")
        verdict = table.judge(f"{target:.2f}", ratio >= target)
        table.rows.append([name, rates.best("many"), rates.best("one"), f"{ratio:.2f}", verdict])

    compare(
        "PPO, lander: 2 against 1",
        partial(rate, LANDER, "--threads", "2"),
        partial(rate, LANDER, "--threads", "1"),
        1.4,
    )
    compare(
        "A3C, lander: 2 workers against 1",
        partial(rate, replace(A3C, settings={"n_workers": 2})),
        partial(rate, replace(A3C, settings={"n_workers": 1})),
        1.6,
    )
    for name, job in JOBS.items():
        for copies in (1, 2):
            compare(
                f"{name}: default against 1" + (", two runs at once" if copies == 2 else ""),
                partial(rate, job, copies=copies),
                partial(rate, job, "--threads", "1", copies=copies),
                1 / 1.1,
            )
    return [table]
