"""Peak memory, and the cost of a full replay buffer."""

from benchmarks.common import Job, Options, Outcome, Table


def run(options: Options) -> list[Table]:
    table = Table(["Memory", "Measured", "Target"])

    def replay(env: str, steps: int, size: int, **settings: int) -> Outcome:
        """Fills a buffer with random steps, and then learns from it."""
        fixed = {
            "n_envs": 16,
            "buffer_size": size,
            "learning_starts": steps - 1,
            "log_every": steps,
        }
        return options.hone.train(Job("dqn", env, steps, fixed | settings))

    if options.wants(name := "Peak of PPO's lander preset"):
        job = Job("ppo", "LunarLander-v3", 1_000_000)
        peak = options.hone.train(job, preset=True).peak_megabytes
        table.rows.append([name, f"{peak:.0f} MB", table.judge("under 300 MB", peak < 300)])

    if options.wants(name := "A million lander transitions in replay"):
        full = replay("LunarLander-v3", 1_000_000, 1_000_000)
        added = full.peak_megabytes - replay("LunarLander-v3", 10_000, 1000).peak_megabytes
        table.rows.append([name, f"{added:.0f} MB", table.judge("under 100 MB", added < 100)])

    if options.wants(
        name := "Time of a DQN update at ten million transitions, against one million"
    ):

        def seconds_learning(size: int) -> float:
            def best(updates: int) -> float:
                runs = range(options.rounds or 3)
                return min(
                    replay("CartPole-v1", size, size, gradient_steps=updates).seconds for _ in runs
                )

            return best(200_000) - best(0)

        ratio = seconds_learning(10_000_000) / seconds_learning(1_000_000)
        table.rows.append([name, f"{ratio:.2f} times", table.judge("under 1.2", ratio < 1.2)])
    return [table]
