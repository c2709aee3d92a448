"""Answers Hone's requests about parallel environments. parallel_group.hpp describes them."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from hone_info import LEARNING_REWARD, metrics_in, pack_metrics
from hone_observations import Codec, codec_of
from hone_records import OUTCOME, RESET, drawing_of, number_in, pack_frame, takes_progress
from hone_roles import Role, roles_of
from hone_worker import RefusalError

API = (
    "a PettingZoo parallel environment's reset(seed=None, options=None) returns (observations,"
    " infos) and its step(actions) returns (observations, rewards, terminations, truncations,"
    " infos), each a dict by player"
)
INDEX = struct.Struct("=Q")
NO_RECORD, HAS_RECORD = b"\0", b"\1"
Order = dict[str, Any]


def dicts_in(result: Any, count: int, method: str) -> Any:
    is_sound = isinstance(result, (tuple, list)) and len(result) == count
    if not is_sound or not all(isinstance(part, Mapping) for part in result):
        raise RefusalError(f"{method} did not return {count} dicts; {API}")
    return result


def require_parallel(env: Any) -> None:
    if hasattr(env, "agent_iter"):
        raise RefusalError(
            "it is an AEC environment, whose players take turns, and Hone needs the parallel form"
        )


def state_codec(env: Any) -> Codec | None:
    """Of an environment that has been reset. None if it has no state."""
    if not callable(getattr(env, "state", None)):
        return None
    try:
        state = env.state()
    except NotImplementedError:
        return None
    space = getattr(env, "state_space", None)
    codec = codec_of(spaces.Box(-np.inf, np.inf, np.shape(state)) if space is None else space, 2)
    codec.write(state)
    return codec


def progress_setter(env: Any) -> Callable[[float], Any] | None:
    """PettingZoo's wrappers do not all pass an attribute on."""
    owners = env, getattr(env, "unwrapped", env)
    return next(filter(takes_progress, (getattr(x, "set_progress", None) for x in owners)), None)


class Instance:
    """One environment, and who is present in its episode."""

    def __init__(self, env: Any, roles: list[Role]) -> None:
        self.env, self.roles = env, roles
        self.role_of = {agent: role for role in roles for agent in role.agents}
        self.set_progress = progress_setter(env)
        # Each one's latest observation and mask, packed.
        self.present: dict[Any, bytes] = {}
        self.infos: Mapping[Any, Any] = {}

    def read_actions(self, floats: Any) -> dict[Any, Any]:
        actions, first = {}, 0
        for role in self.roles:
            values = role.read_actions(floats[first : first + role.width])
            actions.update({a: value for a, value in zip(role.agents, values) if a in self.present})
            first += role.width
        return actions

    def after_reset(self, result: Any) -> bytes:
        observations, infos = dicts_in(result, 2, "reset")
        self.present = {}
        return self.after_step((observations, {}, {}, {}, infos))

    def after_step(self, result: Any) -> bytes:
        observations, rewards, terminations, truncations, self.infos = dicts_in(result, 5, "step")
        listed = set(self.env.agents)
        if unknown := listed - self.role_of.keys():
            raise RefusalError(f"{unknown.pop()!r} is among agents, but not among possible_agents")
        before, self.present, records = self.present, {}, []
        for agent, role in self.role_of.items():
            terminated, truncated = terminations.get(agent, False), truncations.get(agent, False)
            stays = agent in listed and not terminated and not truncated
            if agent not in before and not stays:
                records.append(NO_RECORD)
                continue
            info = self.infos.get(agent) or {}
            try:
                if agent in observations:
                    seen = role.pack(observations[agent], info)
                elif stays:
                    raise RefusalError("there is no observation, though it is among agents")
                else:
                    seen = before[agent]
                reward = self.reward_of(agent, rewards, stays) if agent in before else 0
                learned = number_in(info[LEARNING_REWARD]) if LEARNING_REWARD in info else reward
            except RefusalError as error:
                raise RefusalError(f"for {agent}, {error}") from None
            records += HAS_RECORD, OUTCOME.pack(reward, terminated, truncated, learned, stays), seen
            if stays:
                self.present[agent] = seen
        return b"".join(records)

    @staticmethod
    def reward_of(agent: Any, rewards: Mapping[Any, Any], stays: bool) -> float:
        try:
            reward = rewards[agent]
        except KeyError:
            if stays:
                raise RefusalError("there is no reward, though it acted") from None
            return 0
        return reward if isinstance(reward, (float, int)) else number_in(reward)

    def metrics(self) -> dict[str, float]:
        """Each is the mean over the players whose latest info has it."""
        values: dict[str, list[float]] = {}
        for agent in self.role_of:
            for name, value in metrics_in(self.infos.get(agent)).items():
                values.setdefault(name, []).append(value)
        return {name: sum(numbers) / len(numbers) for name, numbers in values.items()}


class PlayerServer:
    """A subclass says where the environments come from."""

    def __init__(self) -> None:
        self.instances: list[Instance] = []
        # Once Hone has asked for a state, each snapshot ends with one.
        self.state: Codec | None = None
        self.handlers: dict[bytes, Callable[[bytes], bytes]] = {
            b"d": lambda request: json.dumps(self.describe(json.loads(request))).encode(),
            b"m": lambda request: self.make(json.loads(request)),
            b"r": self.reset,
            b"s": self.step,
            b"i": lambda request: pack_metrics(self.instance_in(request).metrics()),
            b"t": self.first_state,
            b"p": lambda _: pack_frame(self.instances[0].env.render()),
        }

    def describe(self, order: Order) -> dict[str, Any]:
        raise NotImplementedError

    def open_envs(self, order: Order) -> list[Any]:
        raise NotImplementedError

    def reset_env(self, index: int, env: Any, seed: int) -> Any:
        return env.reset(seed=seed)

    def step_env(self, index: int, env: Any, actions: dict[Any, Any]) -> Any:
        return env.step(actions)

    def handle(self, letter: bytes, request: bytes) -> bytes:
        return self.handlers[letter](request)

    def describe_env(self, env: Any, order: Order) -> dict[str, Any]:
        require_parallel(env)
        if set_progress := progress_setter(env):
            set_progress(0.0)
        # Before the reset, which may draw other players and spaces than a new instance has.
        roles = roles_of(env, order)
        _, infos = dicts_in(env.reset(seed=0), 2, "reset")
        for role in roles:
            role.look_for_masks(infos, list(env.agents))
        description = {"roles": [role.describe() for role in roles], **drawing_of(env)}
        try:
            if state := state_codec(env):
                description["state"] = state.description
        except Exception as error:  # Only a central critic needs it, and that can do without.
            description["state_problem"] = f"{error}"
        return description

    def make(self, order: Order) -> bytes:
        envs = self.open_envs(order)
        roles = roles_of(envs[0], order)
        for role, source in zip(roles, order["masks"]):
            role.mask_source = source
        self.instances, self.state = [Instance(env, roles) for env in envs], None
        self.width = sum(role.width for role in roles)
        return b""

    def instance_in(self, request: bytes) -> Instance:
        return self.instances[INDEX.unpack(request)[0]]

    def first_state(self, request: bytes) -> bytes:
        instance = self.instance_in(request)
        self.state = state_codec(instance.env)
        return self.state_of(instance)

    def state_of(self, instance: Instance) -> bytes:
        try:
            return self.state.write(instance.env.state()) if self.state else b""
        except RefusalError as error:
            raise RefusalError(f"in state(), {error}") from None

    def reset(self, request: bytes) -> bytes:
        index, seed, progress = RESET.unpack(request)
        instance = self.instances[index]
        if instance.set_progress:
            instance.set_progress(progress)
        result = self.reset_env(index, instance.env, seed >> 33)  # many take no more than 31 bits
        return instance.after_reset(result) + self.state_of(instance)

    def step(self, request: bytes) -> bytes:
        rows = np.frombuffer(request, np.float32, offset=INDEX.size).reshape(-1, self.width)
        snapshots: list[bytes] = []
        for index, floats in enumerate(rows, INDEX.unpack_from(request)[0]):
            instance = self.instances[index]
            result = self.step_env(index, instance.env, instance.read_actions(floats))
            snapshots += instance.after_step(result), self.state_of(instance)
        return b"".join(snapshots)
