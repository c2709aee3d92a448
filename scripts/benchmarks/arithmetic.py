"""The arithmetic of a training run, and the most that the machine can do."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.common import Job

# The sizes of an observation and of an action, or the number of options.
SIZES = {"CartPole-v1": (4, 2), "Pendulum-v1": (3, 1), "LunarLander-v3": (8, 4), "Catch-v0": (0, 3)}
# Of the convolutions of Mnih et al. 2015 on 4 x 84 x 84 pixels: outputs times the inputs of each.
CONVOLUTIONS = [20 * 20 * 32 * 256, 9 * 9 * 64 * 512, 7 * 7 * 64 * 576]
CONVOLVED = 7 * 7 * 64
GATES = {"lstm": 4, "gru": 3}


@dataclass(frozen=True)
class Network:
    """The multiply-adds of each layer for one sample, with the zeros counted."""

    layers: Sequence[int]

    @property
    def forward(self) -> int:
        return sum(self.layers)

    @property
    def learn(self) -> int:
        """Forwards, and backwards for the weights and for all inputs but the first layer's."""
        return 3 * self.forward - self.layers[0]


def dense(widths: Sequence[int]) -> list[int]:
    return [inputs * outputs for inputs, outputs in itertools.pairwise(widths)]


def extractor(job: Job) -> tuple[list[int], int]:
    """Its layers, and the width of its features."""
    observed = SIZES[job.env][0]
    if observed > 0:
        return [], observed
    width = job.settings.get("features_dim", 0)
    return ([*CONVOLUTIONS, CONVOLVED * width], width) if width else (CONVOLUTIONS, CONVOLVED)


def ppo(job: Job) -> float:
    settings = job.settings
    layers, width = extractor(job)
    rest = []
    if size := settings.get("recurrent_size"):
        gates = GATES[settings["recurrent"]] * size
        rest, width = [gates * width, gates * size], size
    hidden = settings.get("net_arch", [64, 64])
    actor, critic = (rest + dense([width, *hidden, head]) for head in (SIZES[job.env][1], 1))
    shares = settings.get("share_features_extractor")
    networks = [layers + actor + critic] if shares else [layers + actor, layers + critic]
    epochs = settings.get("n_epochs", 10)
    return sum(net.forward + epochs * net.learn for net in map(Network, networks))


def off_policy(job: Job) -> float:
    settings = job.settings
    layers, width = extractor(job)
    actions = SIZES[job.env][1]
    hidden = settings.get("net_arch", [64, 64] if job.agent == "dqn" else [256, 256])
    actor = Network(layers + dense([width, *hidden, actions * (2 if job.agent == "sac" else 1)]))
    critics = {"dqn": 0, "ddpg": 1, "sac": 2}[job.agent]
    critic = Network(dense([width + actions, *hidden, 1]))
    # A critic gives a target and learns, and the actor's loss goes through it and back.
    sample = actor.forward + actor.learn + critics * (3 * critic.forward + critic.learn)
    batch, period = (32, 4) if job.agent == "dqn" else (256, 1)
    samples = settings.get("batch_size", batch) * settings.get("gradient_steps", 1)
    learning = 1 - settings.get("learning_starts", 100) / job.steps
    return learning * (actor.forward + sample * samples / settings.get("train_freq", period))


def flops_per_step(job: Job) -> float:
    """In the matrix products of acting and learning."""
    return 2 * (ppo(job) if job.agent == "ppo" else off_policy(job))


def peak(threads: int) -> float:
    """Floating-point operations per second in LibTorch's product of two 256 x 256 matrices."""
    import torch

    torch.set_num_threads(threads)
    left, right, result = torch.randn(3, 256, 256)
    repeats = 50

    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            torch.mm(left, right, out=result)
        return time.perf_counter() - start

    return 2 * 256**3 * repeats / min(seconds() for _ in range(20))
