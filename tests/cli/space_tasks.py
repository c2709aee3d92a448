"""Gymnasium tasks with dicts, tuples and images. Each pays 1 for the answer to a cue of 0 or 1."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple

# A first option that neither a float nor 32 bits can hold.
FAR = 2**40 + 7


class Signal(gym.Env):
    observation_space = Discrete(2)
    action_space = Discrete(2)

    def look(self):
        return self.cue

    def judge(self, action):
        return float(action == self.cue)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.look(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.look(), self.judge(action), True, False, {}


class Lamp(Signal):
    """A lamp shines at the top or at the bottom of a noisy picture of 36 x 38."""

    def __init__(self, form):
        self.form = form
        self.observation_space = {
            "dict": Dict(eye=Box(0, 255, (36, 38, 3), np.uint8), speed=Box(-1, 1, (2,))),
            "grey": Box(0, 255, (36, 38)),
            "stack": Box(0, 255, (2, 36, 38, 3), np.uint8),
        }[form]

    def look(self):
        picture = self.np_random.integers(80, 130, (36, 38, 3), np.uint8)
        picture[4 + 20 * self.cue :][:8, 14:22] = 255
        return {
            "dict": {"eye": picture, "speed": np.zeros(2, np.float32)},
            "grey": np.float32(picture[..., 0]),
            "stack": np.stack([picture, picture]),
        }[self.form]


class Workshop(Signal):
    """Every kind of part at once, on both sides. Of the three tools, the last is never legal."""

    observation_space = Dict(
        {
            "state": Box(-1, 1, (2, 2), np.float64),
            "eye": Box(0, 255, (5, 4, 3), np.uint8),
            "belt": Tuple([Discrete(2, start=FAR), MultiDiscrete([[2], [3]], start=[[1], [0]])]),
            "order": Text(9),
            "lights": MultiBinary(2),
            "tilt */": Box(-1, 1, ()),
            "queue": Sequence(Discrete(2)),
        }
    )
    action_space = Dict(
        {
            "arm": Tuple([Box(0, 500, (1,)), Discrete(3, start=-1)]),
            "boxes": Box(0, 4, (2, 1), np.int16),
            "switches": MultiBinary(2),
            "trim": Box(-0.3, 0.3, (), np.float64),
        }
    )

    def __init__(self, mask="nested", lacks=""):
        self.mask, self.lacks = mask, lacks

    def action_masks(self):
        tools = np.int8([1, 1, 0])
        return {
            "nested": {"arm": (None, tools)},
            "flat": [*tools, 1, 1, 1, 1],
            "misspelt": {"arms": (None, tools)},
        }[self.mask]

    def look(self):
        obs = {
            "state": np.zeros((2, 2)),
            "eye": np.zeros((5, 4, 3), np.uint8),
            "belt": (FAR + self.cue, np.array([[1], [2]])),
            "order": "sweep",
            "lights": np.int8([1, 0]),
            "tilt */": np.array(0.5, np.float32),
            "queue": (),
        }
        return {key: part for key, part in obs.items() if key != self.lacks}

    def judge(self, action):
        reach, tool = action["arm"]
        assert tool != 1, "an illegal tool"
        miss = abs(reach[0] / 500 - 0.25 - 0.5 * self.cue) + abs(tool + 1 - self.cue)
        return 1 - float(miss) - abs(int(action["boxes"][1, 0]) - 3 + 2 * self.cue) / 2


class Chatty(Signal):
    action_space = Dict(move=Discrete(2), say=Text(4))
