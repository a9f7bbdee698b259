"""Measures a step of training in Kiln, PyTorch and torch.compile, and a lazy step on tables of two sizes."""

import argparse
import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.accuracy import Tensors
from bench.engines import Engine
from bench.measure import Entrant, Plan, Race, race
from bench.options import positive
from bench.oracle import Sample, SamplePair
from bench.report import cpu_name, markdown_table
from bench.training import tables
from bench.training.engines import EAGER, INDUCTOR, KILN
from bench.training.suite import BATCHES, program_of

TABLES = "tables"
# The engines' dropouts draw differently. tests/full compares gradients and whole runs without them.
LOSS_TOLERANCE = 0.15


def measure(name: str, threads: int, plan: Plan) -> Race:
    """The first two losses of the peers are held to Kiln's."""
    samples = SamplePair(*(Sample(BATCHES[name](np.random.default_rng(seed)), {}) for seed in (0, 1)))
    firsts: dict[int, NDArray[np.float64]] = {}

    def judge(_engine: Engine, outputs: Tensors, sample: Sample) -> float:
        first = firsts.setdefault(id(sample), outputs["loss"])
        return float(abs(outputs["loss"] / first - 1) / LOSS_TOLERANCE)

    entrants = [Entrant(engine, program_of(name)) for engine in (KILN, EAGER, INDUCTOR)]
    return Race(name, threads, race(entrants, samples, threads, plan, judge))


def table(races: Sequence[Race]) -> str:
    rows, leads = [], dict[str, list[float]]()
    for each in races:
        own = each.engines[KILN.name]
        rows.append({"model": each.model})
        for name, engine in each.engines.items():
            rows[-1][f"{name} ms"] = f"{engine.latency_seconds * 1e3:.4g}"
        for peer in (EAGER.name, INDUCTOR.name):
            lead = each.engines[peer].latency_seconds / own.latency_seconds
            rows[-1][f"lead over {peer}"] = f"{lead:.2f}x"
            leads.setdefault(f"lead over {peer}", []).append(lead)
        rows[-1]["peak MiB"] = ", ".join(str(engine.peak_bytes >> 20) for engine in each.engines.values())
    means = {heading: f"{statistics.geometric_mean(values):.2f}x" for heading, values in leads.items()}
    return markdown_table([*rows, {"model": "geometric mean", **means}])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.training", description=__doc__)
    known = [*BATCHES, TABLES]
    parser.add_argument("names", nargs="*", default=known, metavar="NAME", help=", ".join(known))
    parser.add_argument("--threads", type=positive, action="append", help="may be repeated (default: 1 and 2)")
    parser.add_argument("--rounds", type=positive, default=Plan.rounds, help="each engine's (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"{', '.join(unknown)}: not one of {', '.join(known)}")

    plan = Plan(arguments.threads or Plan.threads, arguments.rounds)
    print(cpu_name())
    for threads in plan.threads:
        if races := [measure(name, threads, plan) for name in arguments.names if name != TABLES]:
            print(f"\nA step of training, threads: {threads}\n\n{table(races)}", flush=True)
    if TABLES in arguments.names:
        print(f"\nA lazy step on an embedding, threads: 1\n\n{markdown_table(tables.measure(plan))}")


if __name__ == "__main__":
    main()
