"""Notices state that outlives a reset, which no checkpoint holds."""

import sys
from collections.abc import Iterator
from typing import Any

from hone_making import layers_of


def numbers_in(attributes: dict[Any, Any], depth: int = 1) -> Iterator[tuple[str, float]]:
    """Also those of the dicts and objects among them. Clocks and seeds move by themselves."""
    for key, value in list(attributes.items())[:1000]:
        name = str(key)
        if "time" in name or "seed" in name or name == "env":
            continue
        inner = value if isinstance(value, dict) else getattr(value, "__dict__", None)
        if isinstance(value, (int, float)):
            yield name, value
        elif depth > 0 and isinstance(inner, dict):
            yield from ((f"{name}.{part}", number) for part, number in numbers_in(inner, depth - 1))


class CounterWatch:
    """Warns of a number among an environment's attributes that moves one way with every episode."""

    # A number that is drawn anew for each episode passes for a counter once in 200 million.
    RESETS = 12

    def __init__(self) -> None:
        self.seen: list[dict[str, float]] = []

    def note_reset(self, env: Any) -> None:
        if len(self.seen) == self.RESETS:
            return
        # Gymnasium's own wrappers count only for their statistics.
        own = [
            part for part in layers_of(env) if not type(part).__module__.startswith("gymnasium.")
        ]
        self.seen.append({name: value for part in own for name, value in numbers_in(vars(part))})
        if len(self.seen) == self.RESETS and (names := self.counters()):
            print(
                f"warning: {type(env.unwrapped).__name__} carries {', '.join(map(repr, names))}"
                " over from one episode to the next. Evaluation and resume start that anew, so if"
                " the task depends on it, as a curriculum does, give it a method"
                " set_progress(fraction)",
                file=sys.stderr,
            )

    def counters(self) -> list[str]:
        def moves_one_way(name: str) -> bool:
            values = [seen[name] for seen in self.seen if name in seen]
            is_strict = len(set(values)) >= self.RESETS - 1
            return is_strict and values in (sorted(values), sorted(values, reverse=True))

        return list(filter(moves_one_way, self.seen[-1]))
