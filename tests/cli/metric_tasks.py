"""Gymnasium tasks that report metrics of their own."""

import numpy as np
from user_tasks import Coin

ODD_NAME = '=SUM(1,"<b>é")'


class Shop(Coin):
    """Four tosses. It reports the right guesses, also as `euros`, and the wrong ones."""

    def __init__(self, price=1.0, options=2):
        super().__init__(4)
        self.price = price
        self.action_space = type(self.action_space)(options)

    def reset(self, *, seed=None, options=None):
        self.right = 0
        return super().reset(seed=seed)[0], {"euros": -1}

    def step(self, action):
        obs, reward, over, cut, _ = super().step(action)
        self.right += int(reward)
        info = {
            "euros": np.float32([self.price * self.right]),
            "wrong": 4 - self.left - self.right,
            ODD_NAME: self.right,
            "note": "text",
            "picture": np.zeros((2, 2)),
        }
        if over:
            info["is_success"] = np.bool_(self.right >= 3)
        return obs, reward, over, cut, info


class Lives(Coin):
    """Pays 10 for naming the coin, while learners are paid 1 for not naming it."""

    def __init__(self):
        super().__init__(6, 10)

    def step(self, action):
        obs, reward, over, cut, _ = super().step(action)
        signal = {"hone_learning_reward": 1 - reward / 10, "hone_learning_terminated": True}
        return obs, reward, over, cut, signal
