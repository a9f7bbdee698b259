"""Measures sharded models against whole ones, the weights that a rank holds, and the time of a large plan."""

import argparse

from bench.options import positive
from bench.report import cpu_name, markdown_table
from bench.sharding import sizes, speed

SIZES = {
    "weights": ("GPT-2's weights, with no cap", sizes.weights_held),
    "plan": (f"A plan for {sizes.LARGE['layers']} layers on {sizes.DEVICES} devices", sizes.large_plans),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sharding", description=__doc__)
    known = [*speed.CONTESTS, *SIZES]
    parser.add_argument("names", nargs="*", default=known, metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=positive, default=3, help="of each side (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"{', '.join(unknown)}: not one of {', '.join(known)}")

    print(cpu_name())
    if rows := [speed.measure(name, arguments.rounds) for name in arguments.names if name in speed.CONTESTS]:
        print(f"\nRanks of one thread\n\n{markdown_table(rows)}", flush=True)
    for name, (title, measure) in SIZES.items():
        if name in arguments.names:
            print(f"\n{title}\n\n{markdown_table(measure())}", flush=True)


if __name__ == "__main__":
    main()
