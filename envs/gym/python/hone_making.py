"""Makes the environment that an order names, as `gymnasium.make` does."""

import ast
import contextlib
import importlib
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import TimeLimit
from hone_atari import spec_of
from hone_generators import seed_globals
from hone_worker import RefusalError

ATARI_ID = re.compile(r"(?:ALE/(\w+)|(\w+)NoFrameskip)(?:-v\d+)?")
ONLY_ONE = "if only one instance can exist at a time, set env.bridge_single_instance=true"


def value_of(text: str) -> Any:
    """As JSON, else as a Python literal, else as the text itself. Neither runs code."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def keywords_of(settings: dict[str, str]) -> dict[str, Any]:
    """A name with dots is an entry of a dict, as a config file's nested objects are."""
    keywords: dict[str, Any] = {}
    for name, text in sorted(settings.items()):
        *outer, last = name.split(".")
        inner = keywords
        for key in outer:
            inner = inner.setdefault(key, {})
            if not isinstance(inner, dict):
                raise RefusalError(f"env.{name} needs {key} to be a dict")
        inner[last] = value_of(text)
    if "render_mode" in keywords:
        raise RefusalError("Hone sets render_mode itself, for watch and record")
    return keywords


def import_named(name: str) -> Any:
    """A module that the user has named, which may be in the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def resolve(task: str) -> Any:
    """A registered id, or else the spec of a class that was never registered."""
    module_name, _, name = task.rpartition(":")
    if not module_name:
        return task
    if module_name == "hone_atari":
        return spec_of(name)
    maker = getattr(import_named(module_name), name, None)
    if callable(maker) and name not in {spec.name for spec in gym.registry.values()}:
        return gym.envs.registration.EnvSpec(f"{name}-v0", maker)
    return task


def make_env(order: dict[str, Any], **more: Any) -> Any:
    """What a module or a constructor draws from the global generators is the same each time."""
    arguments = keywords_of(order["arguments"])
    # Version 1 leaves the time limit to Hone, outside all wrappers.
    limit = -1 if order["version"] == 1 else order["max_episode_steps"] or None
    try:
        seed_globals(0)
        task = resolve(order["id"])
        seed_globals(0)
        return gym.make(task, max_episode_steps=limit, **arguments, **more)
    except (gym.error.Error, ModuleNotFoundError) as error:
        if game := ATARI_ID.fullmatch(order["id"]):
            raise RefusalError(
                f"{error} Give atari:{game[1] or game[2]} for this game with the standard"
                f" preprocessing, or gym:ale_py:{order['id']} for it without"
            ) from error
        raise RefusalError(error) from error


def make_instances(envs: list[Any], make: Callable[..., Any], order: dict[str, Any]) -> None:
    """Adds them to `envs`, so that those before a failure can be closed."""
    more = {"render_mode": "rgb_array"} if order["draws"] else {}
    try:
        for _ in range(order["count"]):
            envs.append(make(order, **more))
    except Exception as error:
        # One instance was made to describe the task, so the trouble may be the others.
        vars(error)["hone_advice"] = [] if order["single_instance"] else [ONLY_ONE]
        raise


def layers_of(env: Any) -> list[Any]:
    """Its wrappers from the outside in, and then the task."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def time_limit_of(env: Any, order: dict[str, Any]) -> int:
    spec = env.unwrapped.spec
    registered = gym.registry.get(spec.id, spec)
    # A function that makes the task may wrap it in a limit of its own.
    layers = layers_of(env) if order["version"] > 1 else []
    own = [layer._max_episode_steps for layer in layers if isinstance(layer, TimeLimit)]
    limit = order["max_episode_steps"] or registered.max_episode_steps or min(own, default=0)
    # Hone counts an episode's steps in 32 bits, and tasks register sys.maxsize to mean no limit.
    return int(min(limit, 2**31 - 1))
