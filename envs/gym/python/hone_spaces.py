"""Gymnasium's spaces as Hone has them, and their values as bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from hone_worker import RefusalError

MASK = "action_mask"
Codec = tuple[dict[str, Any], Callable[[Any], bytes]]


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
            if array.squeeze().shape != tuple(extent for extent in shape if extent != 1):
                raise RefusalError(
                    f"an observation has shape {array.shape}, and its space has {shape}"
                )
            array = array.reshape(shape)
        return (array.transpose(axes) if axes else array).tobytes()

    return write


def has_mask(space: Any) -> bool:
    return isinstance(space, spaces.Dict) and MASK in space.spaces


def observation_codec(space: Any, order: dict[str, Any]) -> Codec:
    """The space as Hone has it, and what turns a value of it into bytes."""
    if not has_mask(space) or not order["use_action_mask"]:
        return codec_of(space)
    rest = [(key, part) for key, part in space.spaces.items() if key != MASK]
    if len(rest) != 1:
        # Gymnasium sorts the keys of a dict, as version 1 had them, and keeps those of a list.
        return codec_of(spaces.Dict(dict(rest) if order["version"] == 1 else rest))
    ((key, part),) = rest
    description, inner = observation_codec(part, order)
    return description, lambda value: inner(value[key])


def codec_of(space: Any) -> Codec:
    if isinstance(space, (spaces.Dict, spaces.Tuple)) and space.is_np_flattenable:
        description, inner = codec_of(spaces.flatten_space(space))
        return description, lambda value: inner(spaces.flatten(space, value))
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        write, start = writer(space.shape, np.float32), space.start
        return choices_of(space), (
            lambda value: write(np.reshape(value, space.shape) - start)
        ) if start.any() else write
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
