"""Hone's Catch-v0 for the peers, since Gymnasium lacks it."""

from typing import Any

import gymnasium as gym
import numpy as np


class Catch(gym.Env):
    action_space = gym.spaces.Discrete(3)

    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        self.observation_space = gym.spaces.Box(0, 255, (1, rows, columns), np.uint8)
        self.row = self.column = self.paddle = 0

    def picture(self) -> Any:
        pixels: Any = np.zeros((1, self.rows, self.columns), np.uint8)
        pixels[0, self.row, self.column] = pixels[0, -1, self.paddle] = 255
        return pixels

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed, options=options)
        self.row = 0
        self.column = int(self.np_random.integers(self.columns))
        self.paddle = self.columns // 2
        return self.picture(), {}

    def step(self, action: int) -> Any:
        self.row += 1
        self.paddle = min(max(self.paddle + action - 1, 0), self.columns - 1)
        landed = self.row == self.rows - 1
        reward = (1.0 if self.paddle == self.column else -1.0) if landed else 0.0
        return self.picture(), reward, landed, False, {}
