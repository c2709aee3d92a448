"""Models that released versions of the package saved, which every later one must load."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hone

MODELS = sorted(Path(__file__).parents[1].glob("released/*/python/*"))


@pytest.mark.parametrize("stored", MODELS, ids=lambda path: f"{path.parts[-3]}/{path.name}")
def test_a_released_model_predicts_the_same_and_goes_on_learning(stored):
    expected = json.loads((stored / "expected.json").read_text())
    model = getattr(hone, stored.name).load(stored, env=gym.make("Pendulum-v1"))

    def action():
        return model.predict(np.float32(expected["obs"]), deterministic=True)[0]

    assert action() == pytest.approx(expected["action"], rel=1e-4)
    steps = model.num_timesteps
    assert steps >= 100
    assert model.learn(40, reset_num_timesteps=False).num_timesteps >= steps + 40
    assert action() != pytest.approx(expected["action"], rel=1e-4)
