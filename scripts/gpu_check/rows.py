"""What is timed, and against whom."""

from dataclasses import dataclass, replace

from benchmarks import sizes
from benchmarks.common import Job
from benchmarks.sizes import changed
from benchmarks.training import DDPG, SB3, SBX

GRAPHS, NO_GRAPHS, CPU = "Hone, CUDA", "Hone, CUDA without graphs", "Hone, CPU"
REJAX = "rejax"
HONE = (GRAPHS, NO_GRAPHS, CPU)
PEERS = (SB3, SBX, REJAX)
# Every run is stopped long before this.
ENDLESS_STEPS = 10**12


@dataclass(frozen=True)
class Row:
    name: str
    # Its steps are the warm-up.
    job: Job
    # The ratio to reach on an H100 against each peer, where there is one.
    targets: dict[str, float | None]
    # The settings that make it small enough for the CPU to stand in.
    small: dict[str, object]
    target_rate: float | None = None

    def job_on(self, device: str) -> Job:
        if device == "cuda":
            return self.job
        return replace(changed(self.job, **self.small), steps=min(self.job.steps, 300))


def rollout(job: Job) -> Job:
    return replace(job, steps=job.settings["n_envs"] * job.settings["n_steps"])


SMALL_NETWORK: dict[str, object] = {"net_arch": [32, 32], "batch_size": 32}
# The convolutions take no smaller picture.
SMALL_PIXELS: dict[str, object] = {"env.rows": 36, "env.columns": 36, "features_dim": 32}
# A random action needs no network, so epsilon has from the start the value that it ends with.
LATE_DQN = changed(sizes.PIXEL_DQN, exploration_initial_eps=0.05, exploration_final_eps=0.05)

ROWS = [
    Row("SAC, defaults", replace(sizes.SAC, steps=300), {SB3: 8, SBX: 1}, SMALL_NETWORK),
    Row("DDPG, defaults", Job("ddpg", "Pendulum-v1", 300, DDPG), {SB3: 8, SBX: 1}, SMALL_NETWORK),
    Row("DQN, pixels", replace(LATE_DQN, steps=300), {SB3: 5, SBX: None}, SMALL_PIXELS),
    Row("PPO, pixels", rollout(sizes.PIXEL_PPO), {SB3: 5}, SMALL_PIXELS),
    Row(
        "PPO, 4,096 environments",
        rollout(sizes.MANY),
        {SB3: None, SBX: None, REJAX: 0.5},
        {"n_envs": 64, "batch_size": 512},
        target_rate=5e6,
    ),
]
