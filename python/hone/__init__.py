"""Fast reinforcement learning, with the classes and arguments of Stable-Baselines3."""

import importlib

from hone_program import check_torch

# A process can hold only one LibTorch, so Hone uses that of the installed `torch`.
check_torch()
importlib.import_module("torch")

from hone._agents import A3C, BC, DDQN, PQN, AlphaZero, QTable, Rainbow
from hone._arguments import HerReplayBuffer
from hone._engine import VERSION as __version__
from hone._engine import InputError, NumericError
from hone._model import BaseAlgorithm
from hone._off_policy import DDPG, DQN, QRDQN, SAC, TD3, TQC
from hone._on_policy import A2C, PPO, MaskablePPO, RecurrentPPO
from hone._reports import Picture, metrics, plot, record
from hone._vector import make_vec

__all__ = [
    "A2C",
    "A3C",
    "BC",
    "DDPG",
    "DDQN",
    "DQN",
    "PPO",
    "PQN",
    "QRDQN",
    "SAC",
    "TD3",
    "TQC",
    "AlphaZero",
    "BaseAlgorithm",
    "HerReplayBuffer",
    "InputError",
    "MaskablePPO",
    "NumericError",
    "Picture",
    "QTable",
    "Rainbow",
    "RecurrentPPO",
    "__version__",
    "make_vec",
    "metrics",
    "plot",
    "record",
]
