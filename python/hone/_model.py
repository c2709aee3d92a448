"""What all agents' classes have in common."""

import random
import secrets
import threading
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from hone_actions import flat_mask

from hone import _engine
from hone._arguments import Settings, refuse, translate
from hone._callbacks import Callback, Callbacks
from hone._engine import InputError
from hone._learning import Learning, has_replay, new_run_folder, round_length
from hone._logger import Logger
from hone._opening import open_task
from hone._players import ParallelTask, is_parallel, player_settings
from hone._policies import policy_settings
from hone._saving import (
    StrPath,
    find_model,
    read_config,
    read_history,
    read_spaces,
    write_model,
)
from hone._session import Session
from hone._spaces import Floats
from hone._tasks import HostedTask, Task, as_batch
from hone._vec_envs import introduce_to_stable_baselines3

# The keys of config.json that are not settings.
NOT_SETTINGS = ("agent", "env", "format_version")


def device_name(device: Any) -> str:
    """Small networks are fastest on the CPU, so "auto" is that."""
    return "cpu" if device == "auto" else str(device)


class BaseAlgorithm:
    """An agent with its environments and its progress.

    A keyword that Stable-Baselines3 lacks is one of Hone's settings, such as `norm_obs=True`.
    `threads` is the most that it uses, and 0 is every core. With an id, `n_envs` is the number of
    environments, and `env_kwargs` are the task's options.
    """

    AGENT: ClassVar[str]
    LOG_INTERVAL: ClassVar[int] = 1
    USES_MASKS: ClassVar[bool] = False
    # Settings that set the class apart from others of its agent.
    SETTINGS: ClassVar[Settings] = {}

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        """`arguments` are the locals of a subclass's constructor."""
        given = {key: value for key, value in arguments.items() if key not in ("self", "__class__")}
        given |= given.pop("settings")
        policy, env, seed = given.pop("policy"), given.pop("env"), given.pop("seed")
        if isinstance(policy, str) and ("Lstm" in policy) != ("recurrent" in self.SETTINGS):
            refuse("policy", policy, "RecurrentPPO alone takes MlpLstmPolicy and its like")
        policy_kwargs = given.pop("policy_kwargs")
        device = device_name(given.pop("device"))
        self._start(given.pop("verbose"), given.pop("tensorboard_log"))
        self.seed, self.policy_kwargs = seed, dict(policy_kwargs or {})
        settings = self.SETTINGS | self._with_policy(policy, policy_kwargs, given)
        task = open_task(env, settings, self.USES_MASKS)
        self._session = Session(self.AGENT, task, settings, device)
        self._arguments = given
        self.set_random_seed(seed)
        self._session.renew()

    def _start(self, verbose: int, tensorboard_log: StrPath | None) -> None:
        self.verbose, self.tensorboard_log = verbose, tensorboard_log
        self.logger = Logger()
        self._seed_of_envs: int | None = None
        self._seed_sampling(secrets.randbits(63))

    def _with_policy(self, policy: Any, policy_kwargs: Any, given: dict[str, Any]) -> Settings:
        options = given.pop("env_kwargs", None) or {}
        settings = translate(self.AGENT, given)
        settings |= {f"env.{key}": value for key, value in options.items()}
        network = policy_settings(self.AGENT, policy, policy_kwargs)
        if settings.get("use_sde") and self.AGENT in ("sac", "tqc"):
            network.setdefault("clip_mean", 2)
        # A2C's argument rms_prop_eps gives way to the epsilon of an optimiser that is asked for.
        overrides = {key: network[key] for key in ("rms_prop_eps",) if key in network}
        return network | settings | overrides

    # An argument is also an attribute, and a new value holds from the next `learn` on.

    def __getattr__(self, name: str) -> Any:
        if "_arguments" in vars(self) and name in (values := self.config | self._arguments):
            return values[name]
        raise AttributeError(f"Hone's {type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        is_setting = "_arguments" in vars(self) and (name in self._arguments or name in self.config)
        if not is_setting or name in vars(self) or hasattr(type(self), name):
            super().__setattr__(name, value)
            return
        if self._is_learning:
            raise InputError(f"{name} cannot change during learn, but it can between two calls")
        self._session.settings |= translate(self.AGENT, {name: value})
        self._arguments[name] = value

    @property
    def config(self) -> Settings:
        """All of Hone's settings, as config.json has them."""
        return self._session.config

    @property
    def num_timesteps(self) -> int:
        return self._session.count_steps() if not self._is_learning else self._session.steps

    @property
    def n_envs(self) -> int:
        return self._session.task.size

    @property
    def observation_space(self) -> Any:
        return self._session.task.spaces.observation

    @property
    def action_space(self) -> Any:
        return self._session.task.spaces.action

    @property
    def device(self) -> str:
        return self._session.device

    @property
    def env(self) -> Any:
        return self.get_env()

    def get_env(self) -> Any:
        """The environments as a Stable-Baselines3 VecEnv. A native task's are new instances."""
        introduce_to_stable_baselines3()
        return self._session.task.vec_env

    def get_vec_normalize_env(self) -> Any:
        task = self._session.task
        return task.vec_normalize if isinstance(task, HostedTask) else None

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """All that was learned stays. So does replay, unless the number of environments changes."""
        if not force_reset:
            refuse("force_reset", force_reset, "new environments start new episodes")
        self._require_idle("set_env")
        kept = player_settings(self._session.task.settings) if is_parallel(env) else {}
        task = open_task(env, kept, self.USES_MASKS)
        task.size = task.size or self.n_envs
        before, self._session.task = self._session.task, task
        try:
            self._session.renew()
        except BaseException:
            self._session.task = before
            raise

    def set_logger(self, logger: Any) -> None:
        """A logger of Stable-Baselines3, which then gets each log point."""
        self.logger.outer = logger

    def set_random_seed(self, seed: int | None = None) -> None:
        """Also seeds Python's and NumPy's global generators, which environments may draw from."""
        if seed is None:
            return
        seed = int(seed)
        random.seed(seed)
        np.random.seed(seed)
        self._seed_sampling(seed)
        self._session.settings["seed"] = self._seed_of_envs = seed
        self._seed_envs()

    def _seed_envs(self) -> None:
        task = self._session.task
        if isinstance(task, HostedTask) and self._seed_of_envs is not None:
            task.venv.seed(self._seed_of_envs)
            task.spaces.action.seed(self._seed_of_envs)

    def _seed_sampling(self, seed: int) -> None:
        self._rng, self._explorer = _engine.Rng(seed), np.random.default_rng(seed)

    @property
    def _is_learning(self) -> bool:
        return self._session.learner is not None

    def _require_idle(self, method: str) -> None:
        if self._is_learning:
            raise InputError(f"{method} cannot be called during learn")

    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = -1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Learns for that many steps, rounded up to a whole round.

        With `reset_num_timesteps`, the count of steps, the schedules and the episodes start anew.
        After Ctrl-C, a callback's stop or an environment's exception, the model can go on.
        `log_interval` is as in Stable-Baselines3, and -1 is that class's default.
        """
        self._require_idle("learn")
        session = self._session
        if type(session.task) is Task:
            raise InputError("the model has no environment; give one to load or to set_env")
        if not 0 <= total_timesteps < 1e15:
            raise InputError(f"total_timesteps must be a number from 0 up, not {total_timesteps}")
        interval = self.LOG_INTERVAL if log_interval == -1 else log_interval
        counts_rounds = not has_replay(self.config) and "log_every" not in self._arguments
        if interval is not None and counts_rounds:
            session.settings["log_every"] = interval * round_length(self.config) * session.rows
        trainer = self._prepare(reset_num_timesteps, tb_log_name or type(self).__name__)
        budget = session.steps + int(total_timesteps)
        if budget == session.steps:
            return self
        trainer.set_budget(budget)
        self.logger.prints, self.logger.write = self.verbose > 0, trainer.log
        variables = {"self": self, "env": None, "total_timesteps": budget, "callback": callback}
        session.learner = threading.get_ident()
        try:
            callbacks = Callbacks(callback, self, variables)
            variables["env"] = self.get_env() if callbacks and self._is_hosted() else None
            Learning(session, self.logger, callbacks, interval).run(budget, progress_bar)
        finally:
            session.learner = None
        return self

    def _is_hosted(self) -> bool:
        return isinstance(self._session.task, (HostedTask, ParallelTask))

    def _prepare(self, starts_anew: bool, log_name: str) -> _engine.Trainer:
        session = self._session
        is_first = session.count_steps() == 0
        if not (starts_anew or is_first) and session.is_current():
            return session.trainer()
        if is_first:
            self._seed_envs()
        trainer = session.renew(keeps_episodes=not starts_anew)
        if starts_anew:
            session.restart_count()
            self.logger.history = []
        if is_first:
            trainer.advise()
        if self.tensorboard_log is not None:
            folder = new_run_folder(self.tensorboard_log, log_name)
            trainer.open(folder)
            self.logger.dir = str(folder)
        return trainer

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
        role: str | None = None,
    ) -> tuple[Any, Any]:
        """The action for an observation, or for each of a batch, and the policy's next state.

        The state is None unless the policy is recurrent or stacks frames. Pass it to the next call,
        with `episode_start` true for the rows that begin an episode. Where several roles have a
        policy, `role` says whose observations they are.
        """
        spaces, policy = self._session.policy_of(role)
        is_pair = isinstance(observation, tuple) and len(observation) == 2
        if is_pair and isinstance(observation[1], dict) and not spaces.leaves[0].path[:1] == (0,):
            raise InputError("predict takes an observation, and not the pair that reset returns")
        count = spaces.count(observation)
        rows = np.empty((count or 1, spaces.size), np.float32)
        spaces.write(observation, rows)
        shape = len(rows), policy.state_size
        states = np.zeros(shape, np.float32) if state is None else np.array(state, np.float32)
        if episode_start is not None and policy.state_size > 0:
            states[np.asarray(episode_start, bool).ravel()] = 0
        given = spaces.mask_in(observation) if action_masks is None else action_masks
        masks = self._masks_of(spaces.action, given, count)
        floats: Floats = np.empty((len(rows), policy.action_space.size), np.float32)
        policy.act(rows, masks, states, floats, None if deterministic else self._rng)
        if not deterministic:
            self._explore(floats, masks, policy.action_space.options)
        actions = as_batch(spaces.read_actions(floats.ravel()))
        return actions[0] if count is None else actions, states if policy.state_size else None

    @staticmethod
    def _masks_of(action: Any, given: Any, count: int | None) -> Any:
        if given is None:
            return np.empty(0, np.uint8)
        masks = [flat_mask(action, mask).ravel() for mask in ([given] if count is None else given)]
        return np.array(masks, bool).view(np.uint8)

    @property
    def exploration_rate(self) -> float:
        """The chance of a random action in a `predict` that is not deterministic."""
        return float(self.logger.name_to_value.get("rollout/exploration_rate", 0))

    def _explore(self, actions: Any, masks: Any, options: int) -> None:
        for row in np.flatnonzero(self._explorer.random(len(actions)) < self.exploration_rate):
            actions[row] = self._explorer.choice(
                np.flatnonzero(masks[row]) if masks.size else options
            )

    def dump_logs(self) -> None:
        self.logger.dump(self.num_timesteps)

    def save(self, path: StrPath) -> None:
        """Writes a run folder, which `load` and every `hone` command open."""
        task = self._session.task
        if isinstance(task, HostedTask):
            task.warn_of_outer_statistics()
        self._write(path)

    def _write(self, path: StrPath) -> None:
        session, task, history = self._session, self._session.task, self.logger.history
        if type(task) is Task and task.roles:
            raise InputError(
                "a model of several players needs its environment to be saved again; give one to"
                " load or to set_env"
            )
        # A setting that was changed belongs to the saved model, but not before `learn` has ended.
        trainer = session.trainer() if self._is_learning else session.trainer_with_settings()
        write_model(path, lambda folder: trainer.save(folder, history), task.spaces, task.roles)

    @classmethod
    def load(
        cls,
        path: StrPath,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> Self:
        """Opens what `save` or `hone train` wrote. Further arguments replace the stored ones."""
        folder = find_model(path)
        config = read_config(folder)
        if config.get("agent") != cls.AGENT:
            raise InputError(f"{path} holds the agent {config.get('agent')}, and not {cls.AGENT}")
        given = {**(custom_objects or {}), **arguments}
        model = cls.__new__(cls)
        model._start(given.pop("verbose", 0), given.pop("tensorboard_log", None))
        model.seed, model.policy_kwargs = config["seed"], {}
        seed = given.pop("seed", None)
        stored = {key: value for key, value in config.items() if key not in NOT_SETTINGS}
        own = {key: stored.pop(key) for key in list(stored) if key.startswith("env.")}
        size = stored.pop("n_envs", 1)
        options = {f"env.{key}": value for key, value in given.pop("env_kwargs", {}).items()}
        changes = translate(cls.AGENT, given) | options
        policy = _engine.Policy.load(folder / "policy.safetensors")
        spaces, roles = read_spaces(folder, policy)
        task = Task(config["env"], own, spaces, size)
        task.roles = roles
        if env is not None:
            is_same = isinstance(env, str) and env == config["env"]
            changes = (own | {"n_envs": size} if is_same else {}) | changes
            changes = (player_settings(own) if is_parallel(env) else {}) | changes
            task = open_task(env, changes, cls.USES_MASKS)
        # The engine wants a frozen role's policy before it has seen the checkpoint.
        is_frozen = "frozen" in player_settings(task.settings).values()
        first_policy = str((folder / "policy.safetensors").resolve()) if is_frozen else ""
        settings = stored | {"eval_every": 0, "init_from": first_policy} | changes
        model._session = Session(cls.AGENT, task, settings, device_name(device))
        model._session.load(folder, config, policy)
        model._arguments = given
        model.logger.history = read_history(folder)
        for _, row in model.logger.history:
            model.logger.name_to_value |= row
        model.set_random_seed(seed)
        if env is not None:
            model._session.renew()
        return model
