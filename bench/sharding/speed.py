"""Two ranks of one thread against one rank, and against what the plan predicts."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import kiln
from bench import suite
from bench.accuracy import Tensors, error
from bench.inputs import sample_inputs
from bench.sharding.launch import on_ranks
from bench.training.engines import cross_entropy
from bench.training.suite import BATCHES, RATE, program_of

WARM_UP_RUNS = 2


@dataclass(frozen=True)
class Round:
    first_outputs: Tensors
    milliseconds: list[float]
    plan: dict[str, Any]


def timed(run: Callable[[], Tensors], runs: int, plan: dict[str, Any]) -> Round:
    outputs = [run() for _ in range(WARM_UP_RUNS)]
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    return Round(outputs[0], times, plan)


def sharding() -> dict[str, Any]:
    return {"shard": "auto"} if kiln.rank_count() > 1 else {}


def infer(name: str, runs: int) -> Round:
    source = suite.find(name)
    inputs = sample_inputs(source)
    graph = kiln.read(source.path, shapes={name: tensor.shape for name, tensor in inputs.items()})
    model = kiln.compile(graph, threads=1, **sharding())
    return timed(lambda: model.run(inputs), runs, kiln.plan(graph, threads=1))


def train(name: str, runs: int) -> Round:
    batch = BATCHES[name](np.random.default_rng(0))
    trainer = kiln.Trainer(kiln.read(program_of(name)), cross_entropy, kiln.optim.AdamW(RATE), threads=1, **sharding())
    return timed(lambda: {"loss": np.array(trainer.step(batch), np.float32)}, runs, trainer.plan(batch))


# The work, its model, and the runs in a round.
CONTESTS: dict[str, tuple[Callable[[str, int], Round], str, int]] = {
    "vit": (infer, "vit", 9),
    "resnet18": (infer, "resnet18", 51),
    "minilm": (infer, "minilm", 51),
    "gpt2_step": (infer, "gpt2_step", 51),
    "train_cnn": (train, "cnn", 31),
    "train_resnet18": (train, "resnet18", 3),
    "train_minilm": (train, "minilm", 3),
}


def measure(name: str, rounds: int) -> dict[str, str]:
    """Each round is a new job, and jobs of one rank and of two take turns."""
    ones, twos = zip(*[[on_ranks(ranks, *CONTESTS[name])[0] for ranks in (1, 2)] for _ in range(rounds)], strict=True)
    if (distance := error(twos[0].first_outputs, ones[0].first_outputs)) > 1:
        raise SystemExit(f"{name}: two ranks are {distance:.3g} tolerances from one")
    one, two = (statistics.median(time for it in side for time in it.milliseconds) for side in (ones, twos))
    predicted = statistics.median(it.plan["predicted_ms"] for it in twos)
    return {
        "model": name,
        "1 rank, ms": f"{one:.4g}",
        "2 ranks, ms": f"{two:.4g}",
        "gain": f"{one / two:.2f}x",
        "predicted, ms": f"{predicted:.4g}",
        "off by": f"{predicted / two - 1:+.0%}",
        "collectives": str(len(twos[0].plan["collectives"])),
    }
