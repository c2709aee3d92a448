"""Gymnasium tasks for the tests: one for each kind of space, and one for each way to go wrong."""

import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Echo(gym.Env):
    """Pays 1 for the action that its observation calls for, and refuses one outside its space."""

    def __init__(self, obs="box", action="discrete", mask="", render_mode=None):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
        self.render_mode, self.kind, self.mask = render_mode, obs, mask
        self.observation_space = {
            "box": spaces.Box(999, 1001, (2, 2), np.float64),
            "discrete": spaces.Discrete(3, start=-1),
            "multi": spaces.MultiDiscrete([3, 2], start=[5, 0]),
            "binary": spaces.MultiBinary(3),
            "tuple": spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
            "dict": spaces.Dict(a=spaces.Discrete(3), b=spaces.Dict(c=spaces.Box(0, 1, (2,)))),
            "image": spaces.Box(0, 255, (6, 8, 3), np.uint8),
            "shades": spaces.Box(0, 1, (6, 8, 3)),
            "text": spaces.Text(5),
        }[obs]
        if mask == "observation":
            self.observation_space = spaces.Dict(
                observation=self.observation_space, action_mask=spaces.MultiBinary(3)
            )
        if mask == "method":
            self.action_masks = self.legal
        self.action_space = {
            "discrete": spaces.Discrete(3, start=10),
            "multi": spaces.MultiDiscrete([3, 2], start=[10, 0]),
            "box": spaces.Box(np.float32([[10], [2]]), np.float32([[12], [6]])),
            "fine": spaces.Box(9.9, 12.1, (1,), np.float64),
            "whole": spaces.Box(10, 12, (1,), np.int32),
        }[action]

    def legal(self):
        options = np.ones(sum(getattr(self.action_space, "nvec", [3])), np.int8)
        options[(self.cue + 1) % 3] = 0
        return options

    def observe(self):
        self.cue = cue = int(self.np_random.integers(3))
        obs = {
            "box": np.array([[999.0 + cue, 1000], [1000, 999.5 + self.np_random.random()]]),
            "discrete": cue - 1,
            "multi": np.array([5 + cue, 1]),
            "binary": np.eye(3, dtype=np.int8)[cue],
            "tuple": (cue, np.float32([0, 1])),
            "dict": {"a": cue, "b": {"c": np.float32([0, 1])}},
            "image": self.picture(),
            "shades": np.float32(self.picture() / 255),
        }.get(self.kind, "words")
        if self.mask == "observation":
            obs = {"observation": obs, "action_mask": self.legal()}
        return obs, {"action_mask": self.legal()} if self.mask == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe()

    def step(self, action):
        assert self.action_space.contains(action), action
        pick = round(float(np.ravel(action)[0])) - 10
        assert not self.mask or self.legal()[pick], "an illegal action"
        reward = float(pick == self.cue)
        obs, info = self.observe()
        return obs, reward, False, False, info

    def render(self):
        assert self.render_mode == "rgb_array"
        return self.picture()

    def picture(self):
        frame = np.zeros((6, 8, 3), np.uint8)
        frame[:3, :, self.cue] = 255
        return frame


class Counter(gym.Env):
    """Endless, and counts its steps."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012  # but it takes no render_mode

    def __init__(self, reward=1.0, cut_at=None, more=None):
        self.reward, self.cut_at = reward if more is None else np.array(more["reward"]), cut_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.float32([0]), {}

    def step(self, action):
        self.count += 1
        return np.float32([self.count]), self.reward, False, self.count == self.cut_at, {}


class Faulty(Counter):
    """While there is a file `fault`, it does what that says at its 300th step."""

    steps = 0

    def step(self, action):
        obs, *rest = super().step(action)
        self.steps += 1
        fault = Path("fault").read_text() if self.steps == 300 and Path("fault").exists() else ""
        if fault:
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            Path("pids.partial").write_text(f"{os.getpid()} {child.pid}")
            Path("pids.partial").rename("pids")
        if fault == "print":
            print("from Python")
            os.write(1, b"from C\n")
            assert sys.stdin.read() == ""
        elif fault == "raise":
            raise ValueError("the reactor\nis hot")
        elif fault == "hang":
            sum(range(10**12))  # never lets go of the interpreter's lock
        elif fault == "sleep":
            time.sleep(600)
        elif fault == "die":
            if os.fork() == 0:
                time.sleep(600)
            os.abort()
        elif fault == "exit":
            sys.exit(3)
        return {"nan": obs * np.nan, "shape": np.float32([1, 2])}.get(fault, obs), *rest


Path("imported").touch()
gym.register("Echo-v0", Echo, max_episode_steps=10, reward_threshold=9)
gym.register("Counter-v0", Counter, max_episode_steps=7)
gym.register("Endless-v0", Counter, max_episode_steps=2**63 - 1)
gym.register("Faulty-v0", Faulty, max_episode_steps=7)
