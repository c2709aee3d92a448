"""A Gymnasium task that is seen only as a picture: steer the white square onto the red one.

From this folder: hone train ppo gym:pixel_chase:PixelChase-v0 --config pixel_chase.json
"""

from typing import Any

import gymnasium as gym
import numpy as np

CELLS = 6
PIXELS = 4  # along a cell's side
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])


class PixelChase(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(0, 255, (CELLS * PIXELS,) * 2 + (3,), np.uint8)
        self.action_space = gym.spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        cells = self.np_random.choice(CELLS * CELLS, 2, replace=False)
        self.player, self.target = np.stack(np.divmod(cells, CELLS), axis=1)
        return self.render(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.player = np.clip(self.player + MOVES[action], 0, CELLS - 1)
        caught = bool((self.player == self.target).all())
        return self.render(), float(caught), caught, False, {}

    def render(self) -> Any:
        cells: np.ndarray = np.zeros((CELLS, CELLS, 3), np.uint8)
        cells[tuple(self.target)] = (230, 60, 60)
        cells[tuple(self.player)] = 255
        return cells.repeat(PIXELS, 0).repeat(PIXELS, 1)


gym.register("PixelChase-v0", PixelChase, max_episode_steps=12)
