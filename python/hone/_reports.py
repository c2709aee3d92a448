"""Tables, charts and recordings of a model or of a run folder, which a notebook shows."""

import base64
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hone_program import PROGRAM, program_environment

from hone._engine import InputError
from hone._model import BaseAlgorithm
from hone._saving import StrPath, find_model, read_history

Run = BaseAlgorithm | StrPath


@dataclass(frozen=True, repr=False)
class Picture:
    """A PNG or a GIF. As the value of a notebook's cell, it shows there."""

    data: bytes
    kind: str

    def save(self, path: StrPath) -> None:
        Path(path).write_bytes(self.data)

    def _repr_html_(self) -> str:
        return f'<img src="data:image/{self.kind};base64,{base64.b64encode(self.data).decode()}">'

    def _repr_png_(self) -> bytes | None:
        return self.data if self.kind == "png" else None


def metrics(run: Run) -> Any:
    """A pandas table, with a row for each log point by its step, and a column for each tag."""
    import pandas  # which is slow to import

    history = (
        run.logger.history if isinstance(run, BaseAlgorithm) else read_history(find_model(run))
    )
    steps = pandas.Index([step for step, _ in history], name="step")
    return pandas.DataFrame([row for _, row in history], steps)


def words_of(flags: dict[str, Any]) -> list[str]:
    return [
        f"--{flag.replace('_', '-')}" + ("" if value is True else f"={value}")
        for flag, given in flags.items()
        for value in (given if isinstance(given, (list, tuple)) else [given])
        if value is not None and value is not False
    ]


def draw(command: str, runs: Sequence[Run], kind: str, flags: dict[str, Any]) -> Picture:
    with tempfile.TemporaryDirectory() as scratch:
        folders = []
        for number, run in enumerate(runs):
            if isinstance(run, BaseAlgorithm):
                folders.append(Path(scratch, str(number), type(run).__name__))
                run._write(folders[-1])
            else:
                folders.append(find_model(run).resolve())
        output = Path(scratch, f"picture.{kind}")
        result = subprocess.run(
            [PROGRAM, command, *folders, "-o", output, *words_of(flags)],
            env=program_environment(),
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            raise InputError(result.stderr.strip().removeprefix("hone: "))
        return Picture(output.read_bytes(), kind)


def plot(*runs: Run, **flags: Any) -> Picture:
    """Learning curves, as `hone plot` draws them. `flags` are its own, such as `metric`."""
    return draw("plot", runs, "png", flags)


def record(run: Run, **flags: Any) -> Picture:
    """An episode as a GIF, as `hone record` draws it. `flags` are its own, as in `steps=200`."""
    return draw("record", [run], "gif", flags)
