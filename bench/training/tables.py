"""The time of a lazy step should follow the batch, and not the table."""

import statistics
import time
from collections.abc import Callable

import numpy as np

import kiln
from bench.measure import Plan

ROWS = (200_000, 2_000_000)
WIDTH = 64
LOOKUPS = (256, 8)
# So many that a row has left the cache before it is looked up again.
BATCHES = 256
OPTIMIZERS = (kiln.optim.LazyAdam(), kiln.optim.FTRL(), kiln.optim.SGD())


def stepper(rows: int, optimizer: kiln.optim.LazyAdam | kiln.optim.FTRL | kiln.optim.SGD) -> Callable[[], list[float]]:
    random = np.random.default_rng(0)
    table = random.standard_normal((rows, WIDTH), dtype=np.float32)
    graph = kiln.trace(lambda ids, table: table[ids].sum(1), kiln.Spec(LOOKUPS, "int64"), table)
    trainer = kiln.Trainer(graph, lambda outputs, _: (outputs["output"] ** 2).mean(), optimizer, threads=1)
    batches = random.integers(0, rows, (BATCHES, *LOOKUPS))

    def timed(ids: object) -> float:
        start = time.perf_counter()
        trainer.step({"ids": ids})
        return time.perf_counter() - start

    return lambda: [timed(ids) for ids in batches]


def measure(plan: Plan) -> list[dict[str, str]]:
    lines = []
    for optimizer in OPTIMIZERS:
        steppers = [stepper(rows, optimizer) for rows in ROWS]
        rounds = [[statistics.median(steps()) for steps in steppers] for _ in range(plan.rounds)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        times = {
            f"{rows:,} rows, ms": f"{seconds * 1e3:.3f}" for rows, seconds in zip(ROWS, (small, large), strict=True)
        }
        lines.append({"optimizer": type(optimizer).__name__, **times, "ratio": f"{large / small:.2f}"})
    return lines
