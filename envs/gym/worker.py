"""Steps Gymnasium environments for Hone, which sends this file over the socket on standard input.

A message either way is a letter, a length and that many bytes. gym_worker.hpp lists the requests.
"""

import ast
import contextlib
import json
import os
import select
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

HEADER = struct.Struct("=cI")
OUTCOME = struct.Struct("=d??")
RESET = struct.Struct("=QQ")
MASK = "action_mask"

try:
    import gymnasium as gym
    import numpy as np
    from gymnasium import spaces

    missing = "" if gym.__version__ >= "1" else f"Gymnasium {gym.__version__}, and Hone needs 1.0"
except ImportError as error:
    missing = f"no working Gymnasium ({error})"


class RefusalError(Exception):
    """Its message says all, so it needs no traceback."""


def box_of(low: Any, high: Any) -> dict[str, Any]:
    """JSON has no infinity, so that is null."""
    with np.errstate(over="ignore"):
        sides = {"low": low.astype(np.float32), "high": high.astype(np.float32)}
    return {"kind": "box", "shape": low.shape or [1]} | {
        name: [x if np.isfinite(x) else None for x in side.ravel().tolist()]
        for name, side in sides.items()
    }


def writer(shape: tuple[int, ...], dtype: Any, axes: Any = None) -> Callable[[Any], bytes]:
    def write(value: Any) -> bytes:
        if dtype is np.uint8 and getattr(value, "dtype", None) != np.uint8:
            value = np.asarray(value, np.float32)
            if not ((value >= 0) & (value <= 255)).all():
                raise RefusalError("an observation of bytes is NaN, or outside 0 to 255")
        array = np.asarray(value, dtype)
        if array.shape != shape:
            raise RefusalError(f"an observation has shape {array.shape}, and its space has {shape}")
        return (array.transpose(axes) if axes else array).tobytes()

    return write


def observation_codec(space: Any) -> tuple[dict[str, Any], Callable[[Any], bytes]]:
    """The space as Hone has it, and what turns a value of it into bytes."""
    if isinstance(space, spaces.Dict) and MASK in space.spaces:
        rest = {key: part for key, part in space.spaces.items() if key != MASK}
        if len(rest) != 1:
            return observation_codec(spaces.Dict(rest))
        ((key, part),) = rest.items()
        description, inner = observation_codec(part)
        return description, lambda value: inner(value[key])
    if isinstance(space, spaces.Dict | spaces.Tuple) and space.is_np_flattenable:
        description, inner = observation_codec(spaces.flatten_space(space))
        return description, lambda value: inner(spaces.flatten(space, value))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        write, start = writer(space.shape, np.float32), space.start
        return choices_of(space), (lambda value: write(value - start)) if start.any() else write
    if isinstance(space, spaces.MultiBinary):
        space = spaces.Box(0, 1, space.shape)
    if not isinstance(space, spaces.Box):
        raise RefusalError(f"its observation space is not supported: {space}")
    has_channels_last = len(space.shape) == 3 and space.shape[2] < min(space.shape[:2])
    axes = (2, 0, 1) if has_channels_last else tuple(range(len(space.shape)))
    low, high = space.low.transpose(axes), space.high.transpose(axes)
    moved = axes if has_channels_last else None
    if space.dtype != np.uint8 or (high != 255).any():
        return box_of(low, high), writer(space.shape, np.float32, moved)
    shape = (1, *low.shape) if low.ndim in (0, 2) else low.shape
    return {"kind": "bytes", "shape": shape}, writer(space.shape, np.uint8, moved)


def choices_of(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Discrete):
        return {"kind": "discrete", "counts": [int(space.n)]}
    return {"kind": "multi_discrete", "counts": space.nvec.ravel().tolist()}


def action_codec(space: Any) -> tuple[dict[str, Any], Callable[[Any], Any]]:
    """The space as Hone has it, and what turns floats into a sequence of its values."""
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return choices_of(space), lambda floats: [int(x) + first for x in floats.tolist()]
    if isinstance(space, spaces.MultiDiscrete):
        return choices_of(space), lambda floats: shaped(floats, space) + space.start
    if isinstance(space, spaces.MultiBinary):
        description = {"kind": "multi_discrete", "counts": [2] * int(np.prod(space.shape))}
    elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        description = box_of(space.low.ravel(), space.high.ravel())
        if space.dtype != np.float32:  # a bound that was rounded may lie outside the space
            return description, lambda floats: shaped(floats, space).clip(space.low, space.high)
    else:
        raise RefusalError(f"its action space is not supported: {space}")
    return description, lambda floats: shaped(floats, space)


def shaped(floats: Any, space: Any) -> Any:
    return floats.astype(space.dtype).reshape(-1, *space.shape)


MASK_SOURCES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "observation": lambda env, obs, info: obs[MASK],
    "info": lambda env, obs, info: info[MASK],
    "method": lambda env, obs, info: env.get_wrapper_attr("action_masks")(),
}


def find_mask_source(env: Any) -> str:
    if isinstance(env.observation_space, spaces.Dict) and MASK in env.observation_space.spaces:
        return "observation"
    if MASK in env.reset(seed=0)[1]:
        return "info"
    return "method" if env.has_wrapper_attr("action_masks") else ""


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
    return keywords


def number_in(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise RefusalError(f"a reward is {reward!r}, and not one number") from None


def make_env(order: dict[str, Any], **more: Any) -> Any:
    if missing:
        raise RefusalError(f"{sys.executable} has {missing}; install it, or set HONE_PYTHON")
    if ":" in order["id"] and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    arguments = keywords_of(order["arguments"])
    if "render_mode" in arguments:
        raise RefusalError("Hone sets render_mode itself, for watch and record")
    try:
        return gym.make(order["id"], max_episode_steps=-1, **arguments, **more)  # Hone limits time
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise RefusalError(error) from error


class Server:
    def __init__(self) -> None:
        self.envs: list[Any] = []

    def describe(self, request: bytes) -> bytes:
        with make_env(json.loads(request)) as env:
            registered = gym.spec(env.spec.id)
            threshold = registered.reward_threshold
            description = {
                "observation": observation_codec(env.observation_space)[0],
                "action": action_codec(env.action_space)[0],
                "mask": find_mask_source(env),
                "max_episode_steps": int(registered.max_episode_steps or 0),
                "reward_threshold": None if threshold is None else float(threshold),
                "deterministic": not registered.nondeterministic,
                "draws": "rgb_array" in env.metadata.get("render_modes", ()),
                "frames_per_second": float(env.metadata.get("render_fps") or 30),
            }
        return json.dumps(description).encode()

    def make(self, request: bytes) -> bytes:
        order = json.loads(request)
        more = {"render_mode": "rgb_array"} if order["draws"] else {}
        self.envs = [make_env(order, **more) for _ in range(order["count"])]
        self.write_observation = observation_codec(self.envs[0].observation_space)[1]
        action, self.read_actions = action_codec(self.envs[0].action_space)
        self.find_mask = MASK_SOURCES.get(order["mask"])
        self.options = sum(action.get("counts", ()))
        self.sequels = struct.Struct(f"={2 * len(self.envs)}Q")
        return b""

    def close(self, _: bytes = b"") -> bytes:
        while self.envs:
            self.envs.pop().close()
        return b""

    def record(self, env: Any, obs: Any, reward: Any, over: Any, cut: Any, info: Any) -> bytes:
        reward = reward if isinstance(reward, float | int) else number_in(reward)
        record = OUTCOME.pack(reward, over, cut) + self.write_observation(obs)
        if self.find_mask is None or over:
            return record
        found = self.find_mask(env, obs, info)
        mask = np.hstack(found) if isinstance(found, tuple) else np.asarray(found)
        if mask.size != self.options:
            raise RefusalError(f"a mask has {mask.size} entries for {self.options} options")
        return record + mask.astype(bool).tobytes()

    def start(self, env: Any, seed: int) -> bytes:
        obs, info = env.reset(seed=seed >> 33)  # many environments take no more than 31 bits
        return self.record(env, obs, 0, False, False, info)

    def reset(self, request: bytes) -> bytes:
        index, seed = RESET.unpack(request)
        return self.start(self.envs[index], seed)

    def step(self, request: bytes) -> bytes:
        env = self.envs[int.from_bytes(request[:8], sys.byteorder)]
        action = self.read_actions(np.frombuffer(request, np.float32, offset=8))[0]
        return self.record(env, *env.step(action))

    def step_all(self, request: bytes) -> bytes:
        sequels = self.sequels.unpack_from(request)
        actions = self.read_actions(np.frombuffer(request, np.float32, offset=self.sequels.size))
        records = []
        for env, action, seed, out_of_time in zip(
            self.envs, actions, sequels[::2], sequels[1::2], strict=True
        ):
            obs, reward, over, cut, info = env.step(action)
            records.append(self.record(env, obs, reward, over, cut, info))
            if over or cut or out_of_time:
                records.append(self.start(env, seed))
        return b"".join(records)

    def draw(self, _: bytes) -> bytes:
        frame = np.asarray(self.envs[0].render(), np.uint8)
        if frame.ndim != 3 or frame.shape[2] not in (3, 4) or frame.size == 0:
            raise RefusalError(f"render() gave shape {frame.shape}, not (height, width, 3)")
        return struct.pack("=2i", *frame.shape[:2]) + frame[:, :, :3].tobytes()


def serve(server: Server) -> None:
    channel = socket.socket(fileno=os.dup(0))
    # A child that kept the socket would hide this process's death from Hone.
    os.register_at_fork(after_in_child=lambda: os.dup2(0, channel.fileno()))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that no environment reads Hone's requests
    requests = channel.makefile("rb")
    arrivals = select.poll()
    arrivals.register(channel, select.POLLIN)
    handlers = {
        b"d": server.describe,
        b"m": server.make,
        b"c": server.close,
        b"r": server.reset,
        b"s": server.step,
        b"a": server.step_all,
        b"p": server.draw,
    }
    while header := requests.read(HEADER.size):
        letter, size = HEADER.unpack(header)
        try:
            verdict, reply = b"+", handlers[letter](requests.read(size))
        except RefusalError as error:
            verdict, reply = b"-", str(error).encode(errors="replace")
        except Exception as error:
            traceback.print_exc()
            verdict, reply = b"-", f"{type(error).__name__}: {error}".encode(errors="replace")
        channel.sendall(HEADER.pack(verdict, len(reply)) + reply)
        for _ in range(100):  # stays awake, since the next request often comes sooner than a waking
            if arrivals.poll(0):
                break
            os.sched_yield()


if __name__ == "__main__":
    with contextlib.closing(Server()) as worker, contextlib.suppress(ConnectionError):
        serve(worker)
