"""Measures quantised, pruned and binary models against their float32 forms and their peers."""

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.compressed.contests import Contest, groups
from bench.measure import Plan, Race, enter, race
from bench.options import positive
from bench.report import cpu_name, markdown_table


def measure(contest: Contest, plan: Plan) -> list[Race]:
    samples = contest.samples()
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder:
        entrants = [enter(engine, model, samples, Path(folder)) for engine, model in contest.entrants]
        return [
            Race(contest.name, count, race(entrants, samples, count, plan, contest.judge)) for count in plan.threads
        ]


def table(races: Sequence[Race]) -> str:
    rows, leads = [], dict[str, list[float]]()
    for each in races:
        (_, own), *others = ((name, engine.latency_seconds) for name, engine in each.engines.items())
        rows.append({"model": each.model, "kiln ms": f"{own * 1e3:.4g}"})
        for name, seconds in others:
            rows[-1] |= {f"{name} ms": f"{seconds * 1e3:.4g}", f"lead over {name}": f"{seconds / own:.2f}x"}
            leads.setdefault(f"lead over {name}", []).append(seconds / own)
    means = {heading: f"{statistics.geometric_mean(values):.2f}x" for heading, values in leads.items()}
    return markdown_table([*rows, {"model": "geometric mean", **means}])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.compressed", description=__doc__)
    names = [name for name, _ in groups("host", [])]
    parser.add_argument("groups", nargs="*", default=names, metavar="GROUP", help=", ".join(names))
    parser.add_argument("--target", default="host", help="Kiln's; the peers use all that the CPU has")
    parser.add_argument("--tflite", type=Path, nargs="+", default=[], metavar="FILE", help="quantised models")
    parser.add_argument("--threads", type=positive, action="append", help="may be repeated (default: 1 and 2)")
    parser.add_argument("--rounds", type=positive, default=Plan.rounds, help="each engine's (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(names):
        parser.error(f"{', '.join(unknown)}: not one of {', '.join(names)}")

    plan = Plan(arguments.threads or Plan.threads, arguments.rounds)
    print(f"{cpu_name()}, target {arguments.target}")
    for name, contests in groups(arguments.target, arguments.tflite):
        races = [each for contest in contests if name in arguments.groups for each in measure(contest, plan)]
        for count in plan.threads if races else []:
            print(
                f"\n{name}, threads: {count}\n\n{table([each for each in races if each.threads == count])}", flush=True
            )


if __name__ == "__main__":
    main()
