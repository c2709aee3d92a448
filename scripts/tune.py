#!/usr/bin/env python3
"""Searches an agent's settings with Optuna, and writes the best as a file for `--config`.

A trial trains each seed in stages, pausing between them, and is dropped where it lags behind the
median of earlier trials. The study is kept beside the output, so the same command goes on with it.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent.parent
FIRST_SEED = 1000  # reports use the seeds below

Space = dict[str, Any]

# Each applies to the agents that have that setting.
USUAL_SPACE: Space = {
    "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
    "gamma": [0.9, 0.95, 0.98, 0.99, 0.995, 0.999],
    "net_arch": [[32, 32], [64, 64], [128, 128]],
    "batch_size": [32, 64, 128, 256],
    "gae_lambda": [0.8, 0.9, 0.95, 0.98, 1.0],
    "n_epochs": [2, 4, 8, 16],
    "exploration_fraction": {"low": 0.02, "high": 0.5, "log": True},
    "critic_learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
}


def refuse(message: str) -> NoReturn:
    print(f"tune: {message}", file=sys.stderr)
    sys.exit(2)


class HoneError(Exception):
    """Hone's last line."""


def ask(hone: Path, *arguments: str) -> Any:
    done = subprocess.run([hone, *arguments, "--json"], capture_output=True, text=True, check=False)
    if done.returncode in (128 + signal.SIGINT, -signal.SIGINT):
        raise KeyboardInterrupt
    if done.returncode != 0:
        lines = [f"hone ended with status {done.returncode}", *done.stderr.splitlines()]
        raise HoneError(lines[-1 if done.returncode > 0 else 0].removeprefix("hone: "))
    return json.loads(done.stdout)


@dataclass(frozen=True)
class Task:
    hone: Path
    agent: str
    env: str
    fixed: dict[str, Any]
    space: Space
    seeds: int
    stages: int
    metric: str = ""  # the return, where it is empty
    direction: str = "maximize"

    def start(self, settings: dict[str, Any], run: Path, seed: int = FIRST_SEED) -> Any:
        """Makes a run that has taken no step yet, and returns all its settings."""
        config = run.with_suffix(".json")
        config.write_text(json.dumps({"eval_every": 0} | self.fixed | settings), encoding="utf-8")
        flags = ["--config", str(config), "--seed", str(seed), "--out", str(run), "--threads", "1"]
        ask(self.hone, "train", self.agent, self.env, *flags, "--stop-at", "0")
        return json.loads((run / "config.json").read_text(encoding="utf-8"))

    def score_at(self, run: Path, step: int) -> float:
        flags = ["--env", self.env, "--stop-at", str(step), "--threads", "1"]
        result = ask(self.hone, "resume", str(run), *flags)
        if not self.metric:
            return float(result["eval"]["mean"])
        if self.metric not in result["eval"].get("metrics", {}):
            raise HoneError(f"no episode reported {self.metric!r}, which is run.score_metric")
        return float(result["eval"]["metrics"][self.metric])


def suggest(trial: Any, name: str, domain: Any) -> Any:
    if isinstance(domain, list):
        # As text, since Optuna cannot store a list.
        return json.loads(trial.suggest_categorical(name, [json.dumps(item) for item in domain]))
    whole = isinstance(domain["low"], int) and isinstance(domain["high"], int)
    draw = trial.suggest_int if whole else trial.suggest_float
    return draw(name, domain["low"], domain["high"], log=domain.get("log", False))


def run_trial(task: Task, trial: Any) -> float:
    import optuna

    settings = {name: suggest(trial, name, domain) for name, domain in task.space.items()}
    trial.set_user_attr("settings", settings)
    with tempfile.TemporaryDirectory() as folder:
        runs = [Path(folder, f"seed{i}") for i in range(task.seeds)]
        budget = max(
            task.start(settings, run, FIRST_SEED + i)["steps"] for i, run in enumerate(runs)
        )
        for stage in range(1, task.stages + 1):
            step = budget * stage // task.stages
            score = statistics.mean(task.score_at(run, step) for run in runs)
            trial.report(score, stage)
            if stage < task.stages and trial.should_prune():
                raise optuna.TrialPruned
    return score


def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return dict(pairs)


def is_domain(domain: Any) -> bool:
    if not isinstance(domain, dict):
        return isinstance(domain, list) and len(domain) > 0
    low, high, log = domain.get("low"), domain.get("high"), domain.get("log", False)
    if not (isinstance(low, int | float) and isinstance(high, int | float)):
        return False
    known = set(domain) <= {"low", "high", "log"} and isinstance(log, bool)
    return known and low <= high and (low > 0 or not log)


def read_space(path: Path) -> Space:
    try:
        space = json.loads(path.read_bytes(), object_pairs_hook=no_repeats)
    except (OSError, ValueError) as error:
        refuse(f"{path}: {error}")
    if not isinstance(space, dict) or not space:
        refuse(f"{path}: expected an object with a list or a range for each setting")
    for name, domain in space.items():
        if not is_domain(domain):
            refuse(f'{path}: {name} takes a list, or {{"low": 1, "high": 2, "log": false}}')
    return space


def make_task(arguments: argparse.Namespace) -> Task:
    """Tries each setting once, so that a misspelt one is refused before any trial."""
    fixed: dict[str, Any] = {}
    for change in arguments.set:
        name, equals, value = change.partition("=")
        fixed[name] = value if equals else refuse(f"--set takes KEY=VALUE, not {change!r}")
    if arguments.space:
        space = read_space(arguments.space)
    else:
        known = {s["name"] for s in ask(arguments.hone, "describe", arguments.agent)["settings"]}
        space = {k: v for k, v in USUAL_SPACE.items() if k in known and k not in fixed}
    if both := set(space) & {*fixed, "seed", "run.score_metric", "run.score_direction"}:
        refuse(f"{min(both)} is fixed, and cannot be searched too")
    task = Task(
        arguments.hone,
        arguments.agent,
        arguments.env,
        fixed,
        space,
        arguments.seeds,
        arguments.stages,
    )
    first = {k: v[0] if isinstance(v, list) else v["low"] for k, v in space.items()}
    with tempfile.TemporaryDirectory() as folder:
        made = task.start(first, Path(folder, "run"))
    metric, direction = made.get("run.score_metric"), made.get("run.score_direction")
    return replace(task, metric=metric, direction=direction) if metric else task


def open_study(task: Task, path: Path) -> Any:
    try:
        import optuna
    except ImportError:
        refuse("this needs Optuna: pip install optuna")
    journal = optuna.storages.journal.JournalFileBackend(str(path))
    study = optuna.create_study(
        study_name="hone",
        storage=optuna.storages.JournalStorage(journal),
        direction=task.direction,
        pruner=optuna.pruners.MedianPruner(n_startup_trials=4),
        load_if_exists=True,
    )
    subject = [task.agent, task.env, task.fixed, task.space, task.seeds, task.stages]
    if study.user_attrs.get("subject", subject) != subject:
        refuse(f"{path} holds a study of something else; remove it, or choose another -o")
    study.set_user_attr("subject", subject)
    return study


def parse_arguments() -> argparse.Namespace:
    def count(text: str) -> int:
        if int(text) < 1:
            raise ValueError(text)
        return int(text)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("env")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    parser.add_argument("--space", type=Path, help="JSON with a list or a range for each setting")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--trials", type=count, default=40, help="in all, with earlier sittings'")
    parser.add_argument("--seeds", type=count, default=3, help=f"from {FIRST_SEED} up")
    parser.add_argument("--stages", type=count, default=3, help="at whose ends trials compare")
    parser.add_argument("--jobs", type=count, default=os.cpu_count(), help="trials at once")
    parser.add_argument("--hone", type=Path, default=ROOT / "build/bin/hone")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    try:
        task = make_task(arguments)
        study = open_study(task, arguments.output.with_suffix(".study"))
    except (HoneError, OSError) as error:
        refuse(str(error))
    done = sum(trial.state.name in ("COMPLETE", "PRUNED") for trial in study.trials)
    status = 0
    try:
        left = max(arguments.trials - done, 0)
        study.optimize(lambda t: run_trial(task, t), left, n_jobs=arguments.jobs, catch=[HoneError])
    except KeyboardInterrupt:
        status = 130
    if not any(trial.state.name == "COMPLETE" for trial in study.trials):
        print("tune: no trial has finished", file=sys.stderr)
        return status or 1
    best = (
        {"agent": task.agent, "env": task.env}
        | task.fixed
        | study.best_trial.user_attrs["settings"]
    )
    lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in best.items()]
    arguments.output.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"Wrote {arguments.output}, which scored {study.best_value:.4g} on the tuning seeds")
    return status


if __name__ == "__main__":
    sys.exit(main())
