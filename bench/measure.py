"""Checks, then times, engines that take turns on one model."""

import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from bench.accuracy import Tensors, error
from bench.engines import Engine
from bench.inputs import sample_inputs
from bench.oracle import LEAST_DISTANCE, Sample, SamplePair, sample_pair
from bench.suite import Model
from bench.worker import Session, Worker


@dataclass(frozen=True)
class Plan:
    threads: Sequence[int] = (1, 2)
    # Many short rounds rather than a few long ones, so that a slow spell of the machine falls on every engine alike.
    rounds: int = 12
    round_seconds: float = 0.25


@dataclass(frozen=True)
class Measurement:
    latency_seconds: float
    error_tolerances: float
    compile_seconds: float | None
    load_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Race:
    """Engines that were timed in the same rounds, so that any two of their latencies can be compared."""

    model: str
    threads: int
    engines: dict[str, Measurement]


@dataclass(frozen=True)
class Entrant:
    """One engine, and the file that it loads."""

    engine: Engine
    file: Path
    compile_seconds: float | None = None


def enter(engine: Engine, model: Model, samples: SamplePair, folder: Path) -> Entrant:
    if engine.compile is None:
        return Entrant(engine, model.path)
    file = folder / engine.name
    with closing(Worker(engine)) as worker:
        return Entrant(engine, file, worker.ask(Session.compile, model, samples.given.inputs, file))


# How many tolerances an engine's outputs are from those that are expected.
Judge = Callable[[Engine, Tensors, Sample], float]


def within_tolerance(_engine: Engine, outputs: Tensors, sample: Sample) -> float:
    return error(outputs, sample.expected)


def checked_error(engine: Engine, worker: Worker, samples: SamplePair, judge: Judge) -> float:
    tolerances = max(judge(engine, worker.ask(Session.run, sample.inputs), sample) for sample in samples)
    if not tolerances <= 1:
        raise RuntimeError(f"{engine.name} is wrong, by {tolerances:.3g} tolerances")
    return tolerances


def race(
    entrants: Sequence[Entrant], samples: SamplePair, threads: int, plan: Plan, judge: Judge = within_tolerance
) -> dict[str, Measurement]:
    shapes = {name: tensor.shape for name, tensor in samples.given.inputs.items()}
    with ExitStack() as stack:
        runners, workers, loads, errors = [], [], [], []
        for entrant in entrants:
            worker = stack.enter_context(closing(Worker(entrant.engine)))
            try:
                load_seconds = worker.ask(Session.load, entrant.file, threads, shapes)
                errors.append(checked_error(entrant.engine, worker, samples, judge))
            except RuntimeError as failure:
                if not entrant.engine.may_fail:
                    raise
                print(f"warning: left out: {failure}", file=sys.stderr)
                continue
            runners.append(entrant)
            workers.append(worker)
            loads.append(load_seconds)

        latencies: list[list[float]] = [[] for _ in workers]
        for _ in range(plan.rounds):
            for worker, calls in zip(workers, latencies, strict=True):
                calls += worker.ask(Session.time_round, samples.given.inputs, plan.round_seconds)

        return {
            entrant.engine.name: Measurement(
                latency_seconds=statistics.median(calls),
                error_tolerances=tolerances,
                compile_seconds=entrant.compile_seconds,
                load_seconds=load_seconds,
                peak_bytes=worker.ask(Session.peak_bytes),
            )
            for entrant, worker, calls, tolerances, load_seconds in zip(
                runners, workers, latencies, errors, loads, strict=True
            )
        }


def measure(model: Model, engines: Sequence[Engine], plan: Plan) -> list[Race]:
    """One race for each thread count. Raises if an engine fails or gives a wrong answer."""
    samples = sample_pair(model.path, sample_inputs(model))
    if samples.distance < LEAST_DISTANCE:
        print(
            f"warning: {model.name}: the outputs for two inputs are only {samples.distance:.3g} tolerances apart, "
            "so a wrong answer may go unnoticed",
            file=sys.stderr,
        )
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder:
        entrants = [enter(engine, model, samples, Path(folder)) for engine in engines]
        return [Race(model.name, threads, race(entrants, samples, threads, plan)) for threads in plan.threads]
