"""The on-policy classes of Stable-Baselines3 and sb3-contrib, with their arguments."""

from typing import Any, ClassVar, Self

from hone._arguments import Schedule, Settings, refuse
from hone._model import BaseAlgorithm
from hone._saving import StrPath


class PPO(BaseAlgorithm):
    """Proximal policy optimisation (Schulman et al. 2017)."""

    AGENT = "ppo"

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: Schedule = 3e-4,
        n_steps: int = 2048,
        batch_size: int = 64,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: Schedule = 0.2,
        clip_range_vf: float | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: None = None,
        rollout_buffer_kwargs: None = None,
        target_kl: float | None = None,
        stats_window_size: int = 100,
        tensorboard_log: StrPath | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(locals())


class MaskablePPO(PPO):
    """PPO that chooses among the actions that an environment's `action_masks()` allows."""

    USES_MASKS = True

    def learn(self, *arguments: Any, use_masking: bool = True, **keywords: Any) -> Self:
        if not use_masking:
            refuse("use_masking", use_masking, "PPO learns without masks")
        return super().learn(*arguments, **keywords)


class RecurrentPPO(BaseAlgorithm):
    """PPO with an LSTM in the actor and one in the critic."""

    AGENT = "ppo"
    SETTINGS: ClassVar[Settings] = {"recurrent": "lstm"}

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: Schedule = 3e-4,
        n_steps: int = 128,
        batch_size: int = 128,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: Schedule = 0.2,
        clip_range_vf: float | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        target_kl: float | None = None,
        stats_window_size: int = 100,
        tensorboard_log: StrPath | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(locals())


class A2C(BaseAlgorithm):
    """Synchronous advantage actor-critic (Mnih et al. 2016)."""

    AGENT = "a2c"
    LOG_INTERVAL = 100

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: Schedule = 7e-4,
        n_steps: int = 5,
        gamma: float = 0.99,
        gae_lambda: float = 1.0,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        rms_prop_eps: float = 1e-5,
        use_rms_prop: bool = True,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: None = None,
        rollout_buffer_kwargs: None = None,
        normalize_advantage: bool = False,
        stats_window_size: int = 100,
        tensorboard_log: StrPath | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(locals())
