"""Hone's agents that Stable-Baselines3 lacks. Their keywords are the settings of their pages."""

from typing import Any

from hone._model import BaseAlgorithm
from hone._saving import StrPath


class OwnAgent(BaseAlgorithm):
    """`policy` may be None, for the agent's own default network."""

    def __init__(
        self,
        policy: str | None,
        env: Any,
        *,
        tensorboard_log: StrPath | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(locals())


class DDQN(OwnAgent):
    """Double DQN (van Hasselt, Guez and Silver 2016)."""

    AGENT = "ddqn"
    LOG_INTERVAL = 4


class Rainbow(OwnAgent):
    """Rainbow (Hessel et al. 2018)."""

    AGENT = "rainbow"
    LOG_INTERVAL = 4


class PQN(OwnAgent):
    """Parallelised Q-network (Gallici et al. 2025)."""

    AGENT = "pqn"
    LOG_INTERVAL = 10


class A3C(OwnAgent):
    """Asynchronous advantage actor-critic (Mnih et al. 2016). Several workers need an id."""

    AGENT = "a3c"
    LOG_INTERVAL = 200


class QTable(OwnAgent):
    """Tabular Q-learning (Watkins 1989). Its `policy` is None."""

    AGENT = "qtable"
    LOG_INTERVAL = 1000


class AlphaZero(OwnAgent):
    """Self-play with tree search (Silver et al. 2018), for the id of a board game."""

    AGENT = "alphazero"
    LOG_INTERVAL = 1000


class BC(OwnAgent):
    """Behavioural cloning (Pomerleau 1989), from the trajectories that `data` names."""

    AGENT = "bc"
    LOG_INTERVAL = 1000
