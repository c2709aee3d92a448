"""Carries out Hone's requests on Gymnasium environments."""

import json
import struct
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from hone_actions import action_codec, count_options
from hone_generators import SeparateStreams, samples_own_spaces, seed_globals, seed_own_spaces
from hone_goals import GoalSignals
from hone_info import LEARNING_REWARD, LEARNING_TERMINATED, pack_metrics
from hone_leftovers import CounterWatch
from hone_making import make_env, make_instances, time_limit_of
from hone_observations import MASK, has_mask, observation_codec
from hone_records import (
    MASK_OFF,
    OUTCOME,
    RESET,
    drawing_of,
    number_in,
    pack_frame,
    pack_mask,
    takes_progress,
)
from hone_worker import RefusalError

API = (
    "Gymnasium needs a gymnasium.Env with gymnasium.spaces, whose reset(seed=None, options=None)"
    " returns (observation, info) and whose step(action) returns (observation, reward, terminated,"
    " truncated, info); the old gym package's API differs"
)
MASK_SOURCES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "observation": lambda env, obs, info: obs[MASK],
    "info": lambda env, obs, info: info.get(MASK),
    "method": lambda env, obs, info: mask_of(env),
}


def mask_of(env: Any) -> Any:
    found = env.get_wrapper_attr("action_masks")
    return found() if callable(found) else found


def reset(env: Any, seed: int) -> tuple[Any, Any]:
    seed_globals(seed)
    result = env.reset(seed=seed)
    if not isinstance(result, (tuple, list)) or len(result) != 2 or not hasattr(result[1], "keys"):
        raise RefusalError(f"reset did not return an observation and a dict; {API}")
    return result[0], result[1]


def find_mask_source(env: Any, info: Any) -> str:
    if has_mask(env.observation_space):
        return "observation"
    if MASK in info:
        return "info"
    return "method" if env.has_wrapper_attr("action_masks") else ""


def follows_progress(env: Any, order: dict[str, Any]) -> bool:
    if order["version"] == 1 or not env.has_wrapper_attr("set_progress"):
        return False
    return takes_progress(env.get_wrapper_attr("set_progress"))


class Server:
    def __init__(self) -> None:
        self.envs: list[Any] = []
        self.last_info: Any = None
        self.handlers = {
            b"d": self.describe,
            b"m": self.make,
            b"c": self.close,
            b"r": self.reset,
            b"s": self.step,
            b"i": lambda _: pack_metrics(self.last_info),
            b"a": self.step_all,
            b"p": self.draw,
            b"g": self.goal_signals,
        }

    def handle(self, letter: bytes, request: bytes) -> bytes:
        return self.handlers[letter](request)

    def describe(self, request: bytes) -> bytes:
        order = json.loads(request)
        with make_env(order) as env:
            spec = env.unwrapped.spec
            threshold = spec.reward_threshold
            observations = observation_codec(env.observation_space, order)
            description = {
                "observation": observations.description,
                "left_out": observations.left_out,
                "action": action_codec(env.action_space)[0],
                "max_episode_steps": time_limit_of(env, order),
                "reward_threshold": None if threshold is None else float(threshold),
                "deterministic": not spec.nondeterministic,
                "computes_rewards": env.has_wrapper_attr("compute_reward"),
                **drawing_of(env),
            }
            if follows_progress(env, order):
                env.get_wrapper_attr("set_progress")(0.0)
            source = find_mask_source(env, reset(env, 0)[1])
            description["mask"] = source if order["use_action_mask"] else ""
        return json.dumps(description).encode()

    def make(self, request: bytes) -> bytes:
        order = json.loads(request)
        make_instances(self.envs, make_env, order)
        first = self.envs[0]
        self.observations = observation_codec(first.observation_space, order)
        self.write_observation = self.observations.write
        self.goals: GoalSignals | None = None
        self.action_space = first.action_space
        self.read_actions = action_codec(self.action_space)[1]
        self.find_mask = MASK_SOURCES.get(order["mask"])
        self.options = count_options(self.action_space)
        self.next_episodes = struct.Struct(f"=d{2 * len(self.envs)}Q")
        self.follows_progress = follows_progress(first, order)
        self.samples_spaces = samples_own_spaces(first)
        self.streams = SeparateStreams(self.envs)
        is_watched = order["leads_batch"] and not self.follows_progress
        self.counters = CounterWatch() if is_watched else None
        return b""

    def close(self, _: bytes = b"") -> bytes:
        while self.envs:
            self.envs.pop().close()
        return b""

    def record(
        self, env: Any, obs: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> bytes:
        reward = reward if isinstance(reward, (float, int)) else number_in(reward)
        learned, learned_ending = reward, False
        if isinstance(info, dict) and (LEARNING_REWARD in info or LEARNING_TERMINATED in info):
            learned = number_in(info.get(LEARNING_REWARD, reward))
            learned_ending = info.get(LEARNING_TERMINATED, False)
        record = OUTCOME.pack(
            reward, terminated, truncated, learned, learned_ending
        ) + self.write_observation(obs)
        if self.find_mask is None or terminated:
            return record
        found = self.find_mask(env, obs, info)
        # No action follows a truncation, so a task may well leave out its mask.
        if found is None and truncated:
            found = np.ones(self.options)
        if found is None:
            raise RefusalError("a step has no action mask, though reset had; " + MASK_OFF)
        return record + pack_mask(self.action_space, self.options, found)

    def start(self, index: int, seed: int, progress: float) -> bytes:
        env = self.envs[index]
        if self.follows_progress:
            env.get_wrapper_attr("set_progress")(progress)
        seed >>= 33  # many environments take no more than 31 bits
        if self.samples_spaces:
            seed_own_spaces(env, seed)
        obs, info = reset(env, seed)
        self.streams.note_reset(index)
        if self.counters and index == 0:
            self.counters.note_reset(env)
        return self.record(env, obs, 0, False, False, info)

    def advance(self, index: int, env: Any, action: Any) -> Any:
        return self.streams.step(index, env, action) if self.streams.is_on else env.step(action)

    def reset(self, request: bytes) -> bytes:
        return self.start(*RESET.unpack(request))

    def step(self, request: bytes) -> bytes:
        action = self.read_actions(np.frombuffer(request, np.float32, offset=8))[0]
        index = int.from_bytes(request[:8], sys.byteorder)
        env = self.envs[index]
        obs, reward, terminated, truncated, self.last_info = self.advance(index, env, action)
        return self.record(env, obs, reward, terminated, truncated, self.last_info)

    def step_all(self, request: bytes) -> bytes:
        progress, *words = self.next_episodes.unpack_from(request)
        floats = np.frombuffer(request, np.float32, offset=self.next_episodes.size)
        records = []
        for index, action in enumerate(self.read_actions(floats)):
            env = self.envs[index]
            obs, reward, terminated, truncated, info = self.advance(index, env, action)
            records.append(self.record(env, obs, reward, terminated, truncated, info))
            if terminated or truncated or words[2 * index + 1]:
                records.append(pack_metrics(info))
                records.append(self.start(index, words[2 * index], progress))
        return b"".join(records)

    def goal_signals(self, request: bytes) -> bytes:
        self.goals = self.goals or GoalSignals(self.envs[0], self.observations.description)
        return self.goals.answer(request)

    def draw(self, _: bytes) -> bytes:
        return pack_frame(self.envs[0].render())
